"""This package finds signals that source was written to its tests, and not to its task. Start at `find.py`."""
