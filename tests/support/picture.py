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


def left_on_screen(written):
    """The live view erases its rows by these two codes."""
    lines = [""]
    for part in re.split(r"(\r\n|\x1b\[1A|\x1b\[2K)", written):
        if part == "\r\n":
            lines.append("")
        elif part == "\x1b[1A":
            lines.pop()
        else:
            lines[-1] = "" if part == "\x1b[2K" else lines[-1] + re.sub(r"\r|\x1b\[\?25[hl]", "", part)
    return lines


with tempfile.TemporaryDirectory() as folder:
    repo = Repo(Path(folder))
    repo.root.mkdir()
    lines = left_on_screen(on_terminal(repo, "demo", columns=COLUMNS))
# Quoted output of gates and the places of logs are left out, since they name paths of the machine.
screen = "\n".join(line for line in lines if not re.match(r" {4}(\x1b\[2m| *$)", line) and "/logs/" not in line)
console = Console(record=True, width=COLUMNS, file=io.StringIO())
console.print(Text.from_ansi(screen).split("$ nightcrew task list")[0])
svg = console.export_svg(title="nightcrew demo", unique_id="demo")
# Its fonts would be fetched from another site.
(ROOT / "docs/demo.svg").write_text(re.sub(r"(?s)@font-face \{.*?\}", "", svg), "utf-8")
