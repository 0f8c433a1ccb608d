"""What a person sees."""

import re
import sys

from nightcrew.model.text import plain
from support.repo import NIGHTCREW
from support.screen import on_terminal

HOSTILE = "[bold]x[/] \x1b]0;title\x07\x1b[2J$(touch pwned) ##[error]x\n::error::y"


def test_the_live_view(cursor_repo):
    cursor_repo.add_tasks("Add 搜索 [bold]x[/]")

    screen = plain(on_terminal(cursor_repo, "run", FAKE_CURSOR="slow_tool"))

    assert "web/web-1  Add 搜索 [bold]x[/]" in screen
    assert re.search(r"attempt 1/3 · agent cursor · \ds · shell make the-change", screen)
    assert "1,234 tokens" in screen
    assert "[info]" not in screen


def test_text_stays_text(repo):
    repo("task", "create", HOSTILE, "-c", "web", "--verify", r"printf ' ::add-mask::z\n\033[2J'; false")

    run = repo("run", code=1, MAX_RETRIES="1")
    shown = [run.text, *(repo(*command).text for command in (["status"], ["task", "list"], ["task", "show", "web-1"]))]

    for text in shown:
        assert "[bold]x[/]" in text
        assert not re.search(r"(?m)\x1b|##\[|^\s*::", text)
    listed = repo("task", "list", "--json")
    assert listed.json["tasks"][0]["title"] == HOSTILE
    assert "##[" not in listed.stdout
    assert "\x1b[2J" not in on_terminal(repo, "task", "show", "web-1")
    assert not list(repo.folder.rglob("pwned"))


def test_status_leads_with_what_needs_a_person(repo):
    repo.add_tasks({"title": "Done", "status": "completed"}, {"title": "Ask", "status": "blocked", "reason": "Why?"})

    text, data = repo("status").stdout, repo("status", "web", "--json").json

    assert text.startswith("Needs you\n  web/web-2  blocked  Ask\n    why:  Why?\n")
    assert "1 blocked, 1 completed" in text
    assert [task["id"] for task in data["needs_person"]] == ["web-2"]
    assert data["components"][0]["counts"]["completed"] == 1


def test_a_bare_id_is_accepted_where_it_is_unambiguous(repo):
    repo.add_tasks({"id": "a", "title": "In web"}, {"id": "b", "title": "Only here"})
    repo.add_tasks({"id": "a", "title": "In common"}, component="common")

    assert repo("task", "show", "b", "--json").json["title"] == "Only here"
    assert "common/a, web/a" in repo("task", "show", "a", code=2).stderr
    assert repo("task", "create", "New", "-c", "web", "--depends-on", "a", "--json").json["dependencies"] == ["a"]


def test_help_and_status_skip_the_slow_imports(repo):
    def imported(command):
        log = repo(command, program=(sys.executable, "-X", "importtime", NIGHTCREW)).stderr
        return {line.rpartition("| ")[2].strip() for line in log.splitlines()}

    slow = {"httpx", "jsonschema", "structlog", "portalocker", "tenacity"}
    assert imported("--help") & {"click", "pydantic", "rich", *slow} == {"click"}
    assert imported("status") & {"pydantic", *slow} == {"pydantic"}
