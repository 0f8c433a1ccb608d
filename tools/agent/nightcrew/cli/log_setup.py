"""This module chooses the format of stderr, and sends all that Python and libraries would write there to the terminal.

NIGHTCREW_LOG_FORMAT is `text` or `json`. NIGHTCREW_LOG_LEVEL=debug shows the failures that nightcrew passes over.
"""

import io
import logging
import sys
import threading

import click

from nightcrew.cli.terminal import Level, Terminal
from nightcrew.errors import NeedsPerson
from nightcrew.model.text import one_line

_OWN_LOGGER = "nightcrew"


def set_up_logging(terminal: Terminal) -> None:
    """Apply the two log variables to this process."""
    log_format = terminal.environ.get("NIGHTCREW_LOG_FORMAT", "").strip()
    if log_format.lower() not in ("", "text", "json"):
        raise NeedsPerson(f'NIGHTCREW_LOG_FORMAT is "{one_line(log_format, 60)}", but it should be text or json.')
    if log_format.lower() == "json":
        _allow_only_json(terminal)

    wants_debug = terminal.environ.get("NIGHTCREW_LOG_LEVEL", "").strip().lower() == "debug"
    logging.getLogger(_OWN_LOGGER).setLevel(logging.DEBUG if wants_debug else logging.INFO)
    logging.getLogger().addHandler(_TerminalHandler(terminal))


def _allow_only_json(terminal: Terminal) -> None:
    """See to it that each line on stderr is a JSON object, whoever writes it."""
    terminal.log_json_to(sys.stderr)
    sys.stderr = _StrayText(terminal)
    logging.captureWarnings(True)
    click.termui.visible_prompt_func = _ask_on_stdout


def _ask_on_stdout(question: str) -> str:
    # On a terminal, `input(question)` writes to the descriptor of stderr, past `sys.stderr`.
    print(question, end="", flush=True)
    return input()


class _TerminalHandler(logging.Handler):
    """This handler shows the records of the standard `logging` module, masked like all other output."""

    def __init__(self, terminal: Terminal) -> None:
        super().__init__()
        self._terminal = terminal

    def emit(self, record: logging.LogRecord) -> None:
        """Show the record, unless it is another library's chatter."""
        is_own = record.name.partition(".")[0] == _OWN_LOGGER
        if is_own or record.levelno >= logging.WARNING:
            self._terminal.log(_level_of(record), self.format(record).rstrip(), logger=record.name)


def _level_of(record: logging.LogRecord) -> Level:
    if record.levelno >= logging.ERROR:
        return "error"
    if record.levelno >= logging.WARNING:
        return "warning"
    if record.levelno >= logging.INFO:
        return "info"
    return "debug"


class _StrayText(io.TextIOBase):
    """This stream stands in for `sys.stderr`, and logs what is written to it as warnings.

    Python writes there when a thread or a finalizer fails, and click writes an empty line after Ctrl-C.
    """

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._lock = threading.RLock()
        self._unfinished_line = ""

    def write(self, text: str) -> int:
        """Log the lines that this text completes."""
        with self._lock:
            lines, _, self._unfinished_line = (self._unfinished_line + text).rpartition("\n")
        if lines.strip():
            self._terminal.log("warning", lines)
        return len(text)
