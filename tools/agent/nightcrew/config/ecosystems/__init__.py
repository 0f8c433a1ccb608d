"""What each ecosystem's manifest says about a package, and the usual commands for it."""
