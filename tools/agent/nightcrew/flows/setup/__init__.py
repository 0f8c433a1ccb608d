"""Setting a repository up, and checking the set-up."""
