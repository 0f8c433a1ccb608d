"""This flow turns a backlog or a goal into tasks."""
