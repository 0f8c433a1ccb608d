"""The workspace, its projects, and the dashboard."""

import shlex

import pytest

from support.repo import HONEST, Repo, toml
from support.screen import DOWN, ENTER, on_terminal
from support.shop import BREAK, WEAKEN, give, shop

PLAN = [{"title": "写接口", "acceptance_criteria": ["It is there"], "verify": "test -f api.txt"}]


@pytest.fixture(params=["outside git", "in a new repository", "in a repository with a remote"])
def place(request, tmp_path):
    repo = Repo(tmp_path)
    if "remote" in request.param:
        return repo.create({"README.md": "Mine"})
    repo.root.mkdir()
    if "new" in request.param:
        repo.git("init", "-q", "-b", "main")
    return repo


def type_all(repo, lines):
    return [repo(*shlex.split(line)).stdout for line in lines.split(";")]


def test_what_was_typed_for_long_run_agent(place):
    *_, listed, _, moved, logs, stats = type_all(
        place,
        'project create my-project; feature create "用户登录功能" --category backend --priority P0 --assignee dev_001;'
        "feature list; spec create feature_001; feature status feature_001 --set in_progress; logs --limit 20; stats",
    )
    assert listed.split() == ["project/project-1", "pending", "P0", "backend", "dev_001", "用户登录功能"]
    assert ("in_progress" in moved, "pending → in_progress" in logs, "1 in_progress" in stats) == (True,) * 3


def test_what_was_typed_for_harness(place):
    place.planner(PLAN)
    script = place.folder / "agent.sh"
    script.write_text(script.read_text().replace(HONEST, "touch api.txt"))
    defaults = {"agent": {"cli": "command", "command": [str(script)]}}
    place.write({str(place.folder / "home/.config/nightcrew/config.toml"): toml(defaults)})

    *_, status = type_all(
        place, 'init; project create --name my-app; goal create --name "实现用户认证 API"; run; status'
    )

    assert place.runs == ["plan", "project-1"]
    assert "100% 1/1 实现用户认证 API" in " ".join(status.split())


def test_which_project_a_command_uses(repo):
    outside = {"cwd": repo.out}
    repo("project", "create", "cards")
    apart = repo("project", "create", "笔记", "--global", "--json").json["path"]
    repo("task", "create", "Current", **outside)
    repo("task", "create", "Here", "-c", "web")
    repo("--project", "笔记", "task", "create", "Named first")

    def titles(*args, **options):
        return [task["title"] for task in repo("task", "list", "--json", *args, **options).json["tasks"]]

    assert (titles(), titles("--project", "笔记")) == (["Here"], ["Current", "Named first"])
    repo("project", "create", "Cards", code=2, **outside)
    assert [each["name"] for each in repo("status", "--all", "--json").json["projects"]] == ["cards", "笔记"]
    on_terminal(repo, "project", "switch", answers=[("cards", DOWN + ENTER)])
    assert titles(**outside) == ["Here"]
    repo("project", "delete", "笔记")
    assert [each["current"] for each in repo("project", "list", "--json").json["projects"]] == [True]
    assert repo("project", "create", "笔记", "--json", **outside).json["path"] == apart
    assert titles(**outside) == ["Current", "Named first"]


def test_a_project_s_settings_beat_the_workspace_s(repo):
    defaults = {"agent": {"cli": "cursor", "model": "theirs"}, "limits": {"max_iterations": 1, "max_retries": 9}}
    repo.write({str(repo.folder / "home/.config/nightcrew/config.toml"): toml(defaults)})
    repo.configure(limits={"max_retries": 2})
    repo.add_tasks("First", "Second")
    repo.agent('echo $NIGHTCREW_MODEL > "$OUT/model"')
    repo("run", code=1)
    assert (repo.runs, (repo.out / "model").read_text()) == (["web-1", "web-1"], "auto\n")


def test_held_work_is_approved_from_the_dashboard_and_titles_stay_text(tmp_path):
    repo = shop(tmp_path)
    give(repo, (BREAK + WEAKEN, {"title": "[bold]登录[/] \x1b]0;title\x07\x1b[41m" + "很长" * 60}))
    repo("run")
    keys = [("Quit", ENTER), ("needs_review", ENTER), ("Reject it", DOWN + ENTER), ("Go on", ENTER)]

    screen = on_terminal(repo, answers=[*keys, ("Back", "q"), ("Quit", "q")])

    assert repo.task()["evidence"]["grade"] == "approved"
    assert "[bold]登录[/]" in screen and "\x1b[41m" not in screen and "\x1b]0;" not in screen
    assert "1 completed" in repo().stdout


def test_a_bare_goal_create_asks_on_a_terminal(repo):
    on_terminal(repo, "goal", "create", answers=[("The goal", "搜索\n"), ("plan it now", "n\n")])
    assert (repo("goal", "show", "--json").json["name"], repo.runs) == ("搜索", [])


def test_watch_fetches(repo):
    with repo.start("status", "web", "--watch", "--interval", "0.2") as watching:
        try:
            assert any(b"no tasks" in line for line in watching.stdout)
            repo.clone("other").add_tasks("New")
            assert any(b"1 pending" in line for line in watching.stdout)
        finally:
            watching.kill()


@pytest.mark.parametrize(
    ("line", "offered"),
    [("stat", ["status", "stats", "statuses"]), ("run w", ["web"]), ("task show web-", ["web-1"])],
)
def test_completion(repo, line, offered):
    repo.add_tasks("Task")
    script = f'eval "$(nightcrew completion bash)"; COMP_WORDS=(nightcrew {line}); COMP_CWORD={len(line.split())}'
    script += '; _nightcrew_completion nightcrew; echo "${COMPREPLY[@]}"'
    assert repo("-c", script, program=("bash",)).stdout.split() == offered
