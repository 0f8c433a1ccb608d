#!/usr/bin/env python3
"""Turn the backlog into tasks: the same as `nightcrew plan`."""

from nightcrew.launch import launch

if __name__ == "__main__":
    launch("plan", "planning_agent.py")
