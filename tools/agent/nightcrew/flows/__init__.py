"""Plan and develop: the steps of a run, in order."""
