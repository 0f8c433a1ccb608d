"""This package holds one small adapter for each agent CLI, and the supervisor that runs them."""
