"""This package reads what test runners and linters say about tests, findings and coverage."""
