"""These parts tell people what happens: progress, outcomes, notifications, issues and pull requests."""
