"""This package decides whether work is `proven`: a test must need the new code, and notice when it is broken.

Start at `prover.py`.
"""
