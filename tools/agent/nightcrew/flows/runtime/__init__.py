"""These parts serve all flows that run agents or gates: workers, agent calls, snapshots, spending and prompts."""
