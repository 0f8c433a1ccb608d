#!/usr/bin/env python3
"""Turn tasks into checked commits: the same as `nightcrew run`."""

from nightcrew.launch import launch

if __name__ == "__main__":
    launch("run", "agent_orchestrator.py")
