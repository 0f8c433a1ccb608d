"""Issues and pull requests, as a forge reports them."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote

LABEL = "ai-agent"

_MARKER = re.compile(r"<!-- nightcrew (\S+) (\S+) -->")


def marker(branch: str, cause: str) -> str:
    """The first line of what nightcrew files, by which it finds it again."""
    return f"<!-- nightcrew {quote(branch)} {quote(cause)} -->"


@dataclass(frozen=True)
class Issue:
    number: int
    title: str
    body: str
    labels: tuple[str, ...] = ()
    author: str = ""
    association: str = ""
    """GitHub's word for the author's standing."""

    @property
    def is_labelled(self) -> bool:
        return LABEL in map(str.casefold, self.labels)

    @property
    def marker(self) -> str:
        """Empty for an issue that a person filed."""
        return match[0] if (match := _MARKER.match(self.body)) else ""

    def is_about(self, branch: str) -> bool:
        return self.marker.startswith(marker(branch, "").removesuffix(" -->"))

    @property
    def digest(self) -> str:
        return hashlib.sha256(ascii([self.title, self.body.split()]).encode()).hexdigest()[:12]

    def component(self, names: Iterable[str]) -> str:
        """The component that a label names, as `web` or as `component:web`."""
        labels = {re.sub(r"^component\s*[:/]\s*", "", label.casefold()) for label in self.labels}
        return next((name for name in names if name.casefold() in labels), "")


@dataclass(frozen=True)
class Pull:
    number: int
    url: str
    state: Literal["open", "merged", "closed"]
    merge_commit: str
