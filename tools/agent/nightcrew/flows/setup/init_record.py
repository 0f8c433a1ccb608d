"""What `init` remembers: its choices, and what it wrote, so that it can tell an edited file from an outdated one."""

import hashlib
import json
import re
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from nightcrew.config.settings import Cli
from nightcrew.model import layout, reading
from nightcrew.model.document import FORMAT_VERSION, Document

PATH = f"{layout.FOLDER}/init.json"


def _plain(text: str) -> str:
    if "${{" in text or not text.isprintable():
        raise ValueError("it should be one line of text, with no ${{ expression")
    return text.strip()


def _without_password(url: str) -> str:
    if re.search(r"https?://[^/]*@", url) or urlsplit(url).password:
        raise ValueError("it would be committed, so it should hold no user name or token")
    return url


_Plain = Annotated[str, AfterValidator(_plain)]


class Choices(Document):
    agent: Cli | Literal[""] = ""
    forge: Literal["", "github", "forgejo", "gitea"] = ""
    runs_on: Annotated[_Plain, Field(min_length=1)] = "ubuntu-latest"
    image: _Plain = ""
    schedule: bool = False
    runners: Annotated[int, Field(ge=1, le=256)] = 1
    source: Annotated[_Plain, AfterValidator(_without_password)] = ""
    """A git URL to install from. Without one, nightcrew is vendored."""

    @property
    def settings(self) -> dict[str, tuple[str, str, object]]:
        """The choices that stand for a key of the config: its table, its name and its value."""
        return {"agent": ("agent", "cli", self.agent), "runners": ("limits", "max_runners", self.runners)}


class Record(Document):
    version: int = FORMAT_VERSION
    choices: Choices = Field(default_factory=Choices)
    files: dict[str, str] = Field(default_factory=dict)
    """Digests by path."""

    @classmethod
    def read(cls, root: Path) -> Self:
        return reading.parse(cls, PATH, (root / PATH).read_bytes() if (root / PATH).is_file() else b"")

    @property
    def text(self) -> str:
        return json.dumps(self.model_dump(), indent=2, ensure_ascii=False) + "\n"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:16]
