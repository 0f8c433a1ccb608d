"""`python -m nightcrew`, and `python tools/agent/nightcrew` for a vendored copy."""

import sys
from pathlib import Path

if __name__ == "__main__":
    if not __package__:
        sys.path[0] = str(Path(__file__).resolve().parent.parent)
    from nightcrew.launch import launch

    launch()
