"""A run on a screen: a row for each worker, beneath what has happened so far."""

import time
from typing import Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.spinner import Spinner
from rich.text import Text

from nightcrew.cli.terminal import Terminal
from nightcrew.flows.report.progress import Activity
from nightcrew.model.text import counted, one_line, span

_QUOTED_LINES = 15


class LiveView:
    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._activities: dict[int, Activity] = {}
        self._spinner = Spinner("dots")
        console = Console(stderr=True)
        self._live = Live(console=console, get_renderable=self._rows, transient=True, redirect_stdout=False)

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def changed(self, activity: Activity) -> None:
        self._activities[activity.worker] = activity

    def left(self, activity: Activity) -> None:
        self._activities.pop(activity.worker, None)

    def info(self, message: str, **fields: object) -> None:
        about = self._text("  ".join(map(str, fields.values())))
        self._live.console.print(self._text(message, "green"), about)

    def warn(self, message: str) -> None:
        self._live.console.print(self._text(message, "yellow"))

    def quote(self, text: str) -> None:
        end = "\n".join(text.splitlines()[-_QUOTED_LINES:])
        self._live.console.print(Padding(self._text(end, "dim"), (0, 0, 0, 4), expand=False))

    def _rows(self) -> RenderableType:
        return Group(*(line for _, each in sorted(self._activities.copy().items()) for line in self._row(each)))

    def _row(self, activity: Activity) -> list[Text]:
        agent, now = activity.agent, time.monotonic()
        tokens = activity.tokens + (agent.tokens if agent else 0)
        facts = (
            activity.attempt and f"attempt {activity.attempt}",
            f"{activity.step} {agent.name}" if agent else activity.step,
            span(int(now - activity.since)),
            counted(tokens, "token") if tokens else "",
            agent.action if agent else "",
        )
        frame = self._spinner.frames[int(now * 8) % len(self._spinner.frames)]
        subject = self._text(activity.subject, "bold")
        lines = [
            Text.assemble((frame, "cyan"), " ", subject, "  ", self._text(one_line(activity.title))),
            Text.assemble("  ", self._text(one_line(" · ".join(filter(None, facts)), 300), "dim")),
        ]
        for line in lines:
            line.no_wrap, line.overflow = True, "ellipsis"
        return lines

    def _text(self, text: str, style: str = "") -> Text:
        return Text(self._terminal.safe(text), style)
