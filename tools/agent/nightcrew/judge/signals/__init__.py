"""This package finds signals that source was written to its tests, and not to its task. Start at `find.py`.

A signal comes from a comment (`admissions.py`), from a trick in the code (`tricks.py`), or from a case in the source
(`conditions.py`, `entries.py`) that repeats an example in a test (`examples.py`). `echoes.py` weighs those.
"""
