"""This package asks whether a change passes only because of what it did to the tests. Start at `on_new_code.py`."""
