"""A run as plain log lines."""

import sys
from textwrap import indent

from nightcrew.cli.terminal import Terminal
from nightcrew.flows.report.progress import Activity

# structlog loads much of rich if it can, for tracebacks that are never printed. That is a fifth of a start.
sys.modules.setdefault("rich", None)  # type: ignore[arg-type]
import structlog  # noqa: E402

if sys.modules["rich"] is None:
    del sys.modules["rich"]


class _Sink:
    def __init__(self, terminal: Terminal) -> None:
        self.info = self.warning = terminal.log


class LogLines:
    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        processors: list[structlog.typing.Processor] = [
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("%Y-%m-%dT%H:%M:%SZ", utc=True),
            structlog.dev.ConsoleRenderer(colors=False, sort_keys=False, pad_level=False),
        ]
        self._log = structlog.wrap_logger(_Sink(terminal), processors).bind()

    def changed(self, activity: Activity) -> None:
        attempt = {"attempt": activity.attempt} if activity.attempt else {}
        self._log.info(activity.step, on=activity.subject, **attempt)

    def left(self, activity: Activity) -> None:
        """The summary follows, so no line is needed."""

    def info(self, message: str, **fields: object) -> None:
        self._log.info(message, **fields)

    def warn(self, message: str) -> None:
        self._log.warning(message)

    def quote(self, text: str) -> None:
        self._terminal.log(indent(text, "  | ", lambda _: True))
