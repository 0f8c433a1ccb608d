"""What test runners say about their tests, and about coverage."""
