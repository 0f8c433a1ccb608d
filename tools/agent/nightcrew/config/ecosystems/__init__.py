"""Each module here reads one ecosystem's manifest, and gives the usual commands for its package."""
