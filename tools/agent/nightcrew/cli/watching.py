"""The two ways to follow a run: a live view on a screen, and log lines anywhere else."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from nightcrew.cli.terminal import Terminal
from nightcrew.flows.report.progress import Observer


@contextmanager
def watching(terminal: Terminal) -> Iterator[Observer]:
    if terminal.is_screen(sys.stderr):
        from nightcrew.cli.live_view import LiveView

        with LiveView(terminal) as view:
            yield view
    else:
        from nightcrew.cli.log_lines import LogLines

        yield LogLines(terminal)
