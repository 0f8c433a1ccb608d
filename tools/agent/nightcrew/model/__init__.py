"""The model holds tasks, leases, events and the rules for changing them. It is pure, and does no I/O."""
