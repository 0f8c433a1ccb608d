"""What decides whether work lands: policy, gates and verdicts."""
