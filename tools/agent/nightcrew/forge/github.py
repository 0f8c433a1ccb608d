"""This module speaks to GitHub."""

from collections.abc import Mapping
from typing import ClassVar

from nightcrew.forge.forge import Forge, Json
from nightcrew.model.issue import LABEL, Issue

_MAINTAINERS = ("OWNER", "MEMBER", "COLLABORATOR")


class GitHub(Forge):
    """This forge is github.com or a GitHub Enterprise server."""

    page_size: ClassVar = {"per_page": 100}

    def by_maintainers(self, issues: list[Issue]) -> list[Issue]:
        """Return the issues that were filed by the owner, a member or a collaborator."""
        return [issue for issue in issues if issue.association in _MAINTAINERS]

    def _issue_filter(self, labelled: bool) -> dict[str, str]:
        return {"labels": LABEL} if labelled else {}

    def _pull_filter(self, branch: str) -> dict[str, str]:
        return {"head": f"{self.address.owner}:{branch}"}

    def _label_reference(self, label: Json) -> str:
        return str(label["name"])

    def _is_last_page(self, headers: Mapping[str, str], seen: int) -> bool:
        return 'rel="next"' not in headers.get("link", "")
