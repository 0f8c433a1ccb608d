"""This module chooses how to follow a run: with a live view on a screen, and with log lines anywhere else."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from nightcrew.cli.terminal import Terminal
from nightcrew.flows.report.progress import Observer


@contextmanager
def watching(terminal: Terminal) -> Iterator[Observer]:
    """Yield the observer that suits stderr, for as long as a run lasts."""
    if terminal.is_screen(sys.stderr) and not terminal.logs_json:
        from nightcrew.cli.live_view import LiveView

        with LiveView(terminal) as view:
            yield view
    else:
        from nightcrew.cli.log_lines import LogLines

        yield LogLines(terminal)
