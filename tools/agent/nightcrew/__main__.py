"""This module runs as `python -m nightcrew`, and as `python tools/agent/nightcrew` in a vendored copy."""

import sys
from pathlib import Path

if __name__ == "__main__":
    if not __package__:
        # Python has put the package's own folder on the path, but imports need the folder above it.
        sys.path[0] = str(Path(__file__).resolve().parent.parent)
    from nightcrew.launch import launch

    launch()
