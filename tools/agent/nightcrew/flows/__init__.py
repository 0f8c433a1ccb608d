"""The flows are what the commands do. Their packages are layers too, and imports point down them."""
