"""This flow turns tasks into commits. Start at `task_run.py`, which holds one task's life."""
