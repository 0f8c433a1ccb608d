"""What nightcrew asks of a forge. The subclasses hold what differs between them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import Any, ClassVar, Literal
from urllib.parse import quote

from nightcrew.config.forge import Address
from nightcrew.errors import ForgeError
from nightcrew.forge.api import Api
from nightcrew.model.issue import LABEL, Issue, Pull
from nightcrew.model.lease import CiRun
from nightcrew.model.secrets import Secrets
from nightcrew.model.text import head, one_line

Json = dict[str, Any]
IssueState = Literal["open", "closed"]

# Forgejo puts the conclusion in the status.
_ENDED = ("completed", "success", "failure", "cancelled", "skipped")
_MOST_PAGES = 400
# GitHub refuses more than 65,536 characters.
_LONGEST_BODY = 65_000


class Forge(ABC):
    page_size: ClassVar[Mapping[str, int]]

    def __init__(self, address: Address, secrets: Secrets, sleep: Callable[[float], None]) -> None:
        self.address, self._secrets = address, secrets
        self.api = Api(address, sleep)

    def issues(self, state: IssueState, *, labelled: bool = True) -> list[Issue]:
        """Oldest first, without pull requests. `labelled` keeps those that carry nightcrew's label."""
        listed = self._list("/issues", state=state, **self._issue_filter(labelled))
        found = {each["number"]: _issue(each) for each in listed if not each.get("pull_request")}
        return [issue for _, issue in sorted(found.items()) if issue.is_labelled or not labelled]

    def open_issue(self, title: str, body: str) -> None:
        """The body's first line is its marker."""
        content = self._content(title, body)
        marker = content["body"].partition("\n")[0]
        self.api.create(
            "/issues",
            {**content, "labels": [self._label_reference(self._label())]},
            lambda: [issue for issue in self.issues("open") if issue.body.startswith(marker)],
        )

    def shows(self, issue: Issue, title: str, body: str) -> bool:
        return self._content(title, body) == {"title": issue.title, "body": issue.body}

    def edit_issue(self, number: int, state: IssueState, title: str = "", body: str = "") -> None:
        self.api.write("PATCH", f"/issues/{number}", {"state": state, **(self._content(title, body) if title else {})})

    def has_comment(self, number: int, marker: str) -> bool:
        return any(str(each.get("body")).startswith(marker) for each in self._list(f"/issues/{number}/comments"))

    def comment(self, number: int, marker: str, text: str) -> None:
        body = self._content("", f"{marker}\n{text}")["body"]
        self.api.create(f"/issues/{number}/comments", {"body": body}, lambda: self.has_comment(number, marker))

    def pull(self, number: int) -> Pull:
        return _pull(self.api.get(f"/pulls/{number}").json())

    def open_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        """The pull request from `branch`, made if there is none, open or closed."""

        def find() -> Json | None:
            listed = self._list("/pulls", state="all", **self._pull_filter(branch))
            return next((each for each in listed if branch in (each["head"]["ref"], each["head"].get("label"))), None)

        return _pull(
            find() or self.api.create("/pulls", {**self._content(title, body), "head": branch, "base": base}, find)
        )

    def set_status(self, commit: str, context: str, description: str, *, ok: bool) -> None:
        short = one_line(self._secrets.mask(description), 140)
        status = {"state": "success" if ok else "failure", "context": context, "description": short}
        self.api.write("POST", f"/statuses/{commit}", status)

    def dispatch(self, workflow: str, branch: str, inputs: Mapping[str, str]) -> None:
        self.api.write_once(f"/actions/workflows/{workflow}/dispatches", {"ref": branch, "inputs": inputs})

    def has_ended(self, run: CiRun) -> bool:
        """False where the forge cannot say: older ones have no such endpoint."""
        if run.repository.casefold() not in ("", self.address.repository.casefold()):
            return False
        try:
            found = self.api.get(f"/actions/runs/{run.id}").json()
        except ForgeError as error:
            if error.status == 404:
                return False
            raise
        # A rerun keeps the id.
        return found["status"] in _ENDED or (found.get("run_attempt") or 0) > run.attempt

    def is_protected(self, branch: str) -> bool:
        return bool(self.api.get(f"/branches/{quote(branch)}").json().get("protected"))

    def refusals(self) -> dict[str, ForgeError]:
        """What the token may not do. The writes aim at nothing that exists, so a right one gets 404."""
        probes: dict[str, Callable[[], object]] = {
            "write issues": lambda: self.api.write("PATCH", "/issues/0", {}),
            "start workflows": lambda: self.dispatch("no-such-workflow.yml", "main", {}),
        }
        refused = {}
        self.api.get("")
        for right, probe in probes.items():
            try:
                probe()
            except ForgeError as error:
                if error.status in (401, 403):
                    refused[right] = error
        return refused

    @abstractmethod
    def by_maintainers(self, issues: list[Issue]) -> list[Issue]: ...

    @abstractmethod
    def _issue_filter(self, labelled: bool) -> dict[str, str]: ...

    @abstractmethod
    def _pull_filter(self, branch: str) -> dict[str, str]: ...

    @abstractmethod
    def _label_reference(self, label: Json) -> str | int: ...

    @abstractmethod
    def _is_last_page(self, headers: Mapping[str, str], size: int, seen: int) -> bool: ...

    def _label(self) -> Json:
        def find() -> Json | None:
            return next((label for label in self._list("/labels") if label["name"].casefold() == LABEL), None)

        # Gitea would make a second label of the same name.
        label = {"name": LABEL, "color": "5319e7", "description": "From nightcrew, or for it to plan"}
        found: Json = find() or self.api.create("/labels", label, find)
        return found

    def _list(self, path: str, **query: str) -> Iterator[Json]:
        seen, previous = 0, None
        for page in count(1):
            response = self.api.get(path, **query, **self.page_size, page=page)
            # Gitea gives all comments of an issue on every page.
            if not (items := response.json()) or items == previous:
                return
            yield from items
            seen, previous = seen + len(items), items
            if self._is_last_page(response.headers, len(items), seen):
                return
            if page == _MOST_PAGES:
                raise ForgeError(f"The list at {path} has over {seen:,} entries, which is more than nightcrew reads.")

    def _content(self, title: str, body: str) -> dict[str, str]:
        mask = self._secrets.mask
        return {"title": one_line(mask(title), 240), "body": head(mask(body), _LONGEST_BODY).strip()}


def _issue(data: Json) -> Issue:
    return Issue(
        number=data["number"],
        title=data["title"],
        body=(data.get("body") or "").replace("\r\n", "\n").strip(),
        labels=tuple(label["name"] for label in data.get("labels") or ()),
        author=(data.get("user") or {}).get("login", ""),
        association=data.get("author_association", ""),
    )


def _pull(data: Json) -> Pull:
    merged = data.get("merged") or data.get("merged_at")
    state: Literal["merged", "open", "closed"] = "merged" if merged else data["state"]
    return Pull(data["number"], data["html_url"], state, (merged and data.get("merge_commit_sha")) or "")
