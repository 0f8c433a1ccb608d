"""Forgejo, and Gitea, whose API it shares."""

from collections.abc import Mapping
from contextlib import suppress
from typing import ClassVar

import httpx

from nightcrew.errors import ForgeError
from nightcrew.forge.forge import Forge, Json
from nightcrew.model.issue import Issue


class Forgejo(Forge):
    page_size: ClassVar = {"limit": 50}

    def by_maintainers(self, issues: list[Issue]) -> list[Issue]:
        names = {self.address.repository.partition("/")[0]}
        # Only an admin may ask for a user's rights, but anyone may ask who can be assigned.
        with suppress(ForgeError):
            names |= {user["login"] for user in self.api.get("/assignees").json()} if issues else set()
        return [issue for issue in issues if issue.author in names]

    def _issue_filter(self, labelled: bool) -> dict[str, str]:
        # `labels=` matches everything for an unknown name, and too little for a name that exists twice.
        return {"type": "issues"}

    def _pull_filter(self, branch: str) -> dict[str, str]:
        return {}

    def _label_reference(self, label: Json) -> int:
        return int(label["id"])

    def _is_last_page(self, headers: Mapping[str, str], size: int, seen: int) -> bool:
        # A server may cap pages below the size asked for, and labels come with no Link header.
        total = headers.get("x-total-count", "")
        return total.isdecimal() and seen >= int(total)


def product_at(server: str) -> str:
    """Which of the two a server runs, or nothing if it does not say. No token is sent."""
    for product, path in (("forgejo", "api/forgejo/v1/version"), ("gitea", "api/v1/version")):
        try:
            if "version" in httpx.get(f"{server}/{path}", timeout=3).raise_for_status().json():
                return product
        except (httpx.HTTPStatusError, ValueError):
            continue
        except httpx.HTTPError:
            break
    return ""
