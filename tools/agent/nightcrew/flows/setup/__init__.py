"""These flows set a repository up, check it, and tidy it: init, doctor, demo, clean and the workspace."""
