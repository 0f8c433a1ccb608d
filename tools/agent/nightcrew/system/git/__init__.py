"""This package reads and writes git repositories, and keeps nightcrew's private checkouts."""
