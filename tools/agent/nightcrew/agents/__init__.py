"""One small adapter for each agent CLI, and the supervisor that runs them."""
