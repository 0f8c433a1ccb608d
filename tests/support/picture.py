"""`make picture`: the README's picture, from a run of the demo."""

import io
import re
import tempfile
from pathlib import Path

from rich.console import Console
from rich.text import Text

from support.repo import ROOT, Repo
from support.screen import on_terminal

COLUMNS = 100
CURSOR_UP = "\x1b[1A"
ERASE_LINE = "\x1b[2K"


def left_on_screen(written):
    """Return the lines that remain once the live view has erased its rows."""
    lines = [""]
    for part in re.split(r"(\r\n|\x1b\[1A|\x1b\[2K)", written):
        if part == "\r\n":
            lines.append("")
        elif part == CURSOR_UP:
            lines.pop()
        elif part == ERASE_LINE:
            lines[-1] = ""
        else:
            lines[-1] += re.sub(r"\r|\x1b\[\?25[hl]", "", part)
    return lines


def may_name_a_path(line):
    """Tell whether the line quotes a gate's output or names a log, either of which shows paths of the machine."""
    return bool(re.match(r" {4}(\x1b\[2m| *$)", line)) or "/logs/" in line


def main():
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo(Path(folder))
        repo.root.mkdir()
        lines = left_on_screen(on_terminal(repo, "demo", columns=COLUMNS))
    screen = "\n".join(line for line in lines if not may_name_a_path(line))
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    console.print(Text.from_ansi(screen).split("$ nightcrew task list")[0])
    svg = console.export_svg(title="nightcrew demo", unique_id="demo")
    # Its fonts would be fetched from another site.
    (ROOT / "docs/demo.svg").write_text(re.sub(r"(?s)@font-face \{.*?\}", "", svg), "utf-8")


if __name__ == "__main__":
    main()
