"""This module describes issues and pull requests as a forge reports them."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote

LABEL = "ai-agent"

_MARKER = re.compile(r"<!-- nightcrew (?P<branch>\S+) (?P<cause>\S+) -->")
_DIGEST_LENGTH = 12


def marker(branch: str, cause: str) -> str:
    """Return the hidden first line of what nightcrew files, by which it finds that again."""
    return f"<!-- nightcrew {quote(branch)} {quote(cause)} -->"


@dataclass(frozen=True)
class Issue:
    """An issue on the forge was filed by a person or by nightcrew."""

    number: int
    title: str
    body: str
    labels: tuple[str, ...] = ()
    author: str = ""
    association: str = ""
    """This is GitHub's word for the author's standing in the repository."""

    @property
    def is_labelled(self) -> bool:
        """This is true if the issue has the label that asks for it to be planned."""
        return LABEL in map(str.casefold, self.labels)

    @property
    def marker(self) -> str:
        """This is the marker that the body starts with. It is empty for an issue that a person filed."""
        match = _MARKER.match(self.body)
        return match[0] if match else ""

    def is_about(self, branch: str) -> bool:
        """Say whether nightcrew filed the issue for its work on this branch."""
        match = _MARKER.match(self.body)
        return match is not None and match["branch"] == quote(branch)

    @property
    def digest(self) -> str:
        """The digest changes when the title or the words of the body do."""
        content = ascii([self.title, self.body.split()])
        return hashlib.sha256(content.encode()).hexdigest()[:_DIGEST_LENGTH]

    def component(self, names: Iterable[str]) -> str:
        """Return the component that a label names, as `web` or as `component:web`, or else an empty string."""
        labels = {re.sub(r"^component\s*[:/]\s*", "", label.casefold()) for label in self.labels}
        return next((name for name in names if name.casefold() in labels), "")


@dataclass(frozen=True)
class Pull:
    """This is a pull request as it stands on the forge."""

    number: int
    url: str
    state: Literal["open", "merged", "closed"]
    merge_commit: str
