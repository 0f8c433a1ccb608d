"""GitHub."""

from collections.abc import Mapping
from typing import ClassVar

from nightcrew.forge.forge import Forge, Json
from nightcrew.model.issue import LABEL, Issue


class GitHub(Forge):
    page_size: ClassVar = {"per_page": 100}

    def by_maintainers(self, issues: list[Issue]) -> list[Issue]:
        return [issue for issue in issues if issue.association in ("OWNER", "MEMBER", "COLLABORATOR")]

    def _issue_filter(self, labelled: bool) -> dict[str, str]:
        return {"labels": LABEL} if labelled else {}

    def _pull_filter(self, branch: str) -> dict[str, str]:
        return {"head": f"{self.address.repository.partition('/')[0]}:{branch}"}

    def _label_reference(self, label: Json) -> str:
        return str(label["name"])

    def _is_last_page(self, headers: Mapping[str, str], size: int, seen: int) -> bool:
        return 'rel="next"' not in headers.get("link", "")
