"""Tasks, leases, events and scheduling: pure, typed, no I/O."""
