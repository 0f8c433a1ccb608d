"""These flows carry out a person's decisions on tasks, goals and specs."""
