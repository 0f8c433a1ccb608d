"""This flow tests what changed, records the results, and deploys what is green."""
