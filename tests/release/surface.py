"""Finds out what nightcrew offers, from outside.

record.py asks a release with these functions, and the tests ask today's code with the same ones.
"""

import json
import tomllib

import click

from release.recording import FOLDER, run_all
from support.fake_github import TOKEN, FakeGitHub
from support.repo import CONFIG

# These only read. Every value that they print is recorded.
VIEWS = [
    "status",
    "task list",
    "task review web-2",
    "task review web-5",
    "task graph",
    "goal list",
    "spec list",
    "logs --limit 0",
    "records",
    "stats",
]
_DEPENDS_ON_THE_CLOCK = ("age_seconds", "spent_today")

# Each tour starts from a fresh copy of the recording. Only the keys and the exit codes are recorded.
TOURS = {
    "look": [
        *VIEWS,
        "task show web-1",
        "task show no-such-task",
        "task status web-8",
        "task why web-8",
        "feature show web-9",
        "goal show goal-1",
        "spec validate web-8",
        "statuses",
        "version",
        "run --dry-run",
        "clean --dry-run",
        "code check scripts",
        "doctor --no-gates",
    ],
    "steer": [
        "task create Export -c web",
        "task edit web-10 --priority P0",
        "task retry web-3 --answer Euros",
        "task reject web-2 --reason No",
        "task verify web-6",
        "task approve web-4",
        "git --task web-8",
        "spec create web-10",
        "spec submit web-10",
        "spec reject web-10",
        "spec approve web-10",
        "goal create Speed -c web",
        "goal pause goal-2",
        "goal block goal-2",
        "goal resume goal-2",
        "goal switch goal-1",
        "goal complete goal-2",
        "goal archive goal-2",
        "pause web",
        "status",
        "resume",
        "unlock",
    ],
    "set up": [
        "init",
        "upgrade",
        "import more.md -c web",
        "rollback",
        "project create shop",
        "project list",
        "project switch shop",
        "status --all",
        "project delete shop",
        "PROJECT_ROOT=../home init",
    ],
    "work": [
        "run --max-retries 1",
        "test --deploy --force",
        "plan web --force",
        "goal plan goal-1",
        "plan docs",
    ],
}
_PLANS = [
    {
        "tasks": [
            {"title": "Sort by price", "acceptance_criteria": ["Cheapest first"], "backlog_item": "B2"},
            {"id": "web-10", "title": "Print a receipt", "acceptance_criteria": ["It has the total"]},
            {"title": "Show the total", "acceptance_criteria": ["It is there already"]},
        ],
        "drop": ["web-11"],
    },
    {"tasks": [{"title": "Take cards", "acceptance_criteria": ["A card is charged"]}]},
]
_REPORTING_TEST = """
echo '<testsuite><testcase name="adds"/></testsuite>' > "$1"
printf 'SF:test.sh\\nDA:1,1\\nDA:2,0\\nend_of_record\\n' > lcov.ignored
"""
_MORE_COMPONENTS = """
[components.api]
path = "api"
test = "sh test.sh {report}"
coverage = "lcov.ignored"
[components.docs]
path = "docs"
test = "false"
"""

# No setting takes this, so `status` exits 2 if it reads the variable.
_REFUSED_VALUE = "[[]]"
_AGENT_CLIS = ("cursor", "claude", "codex", "gemini", "opencode")
_AGENT_KEYS = """
    CURSOR_API_KEY CURSOR_AUTH_TOKEN ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN OPENAI_API_KEY
    CODEX_API_KEY GEMINI_API_KEY GOOGLE_API_KEY OPENCODE_API_KEY
""".split()  # noqa: SIM905
_FORGE_TOKENS = ("NIGHTCREW_FORGE_TOKEN", "FORGEJO_TOKEN", "GITHUB_TOKEN")


def command_tree(command, path="nightcrew"):
    """Return each command's arguments, flags and choices, by the words that call it."""
    words = []
    arguments = [parameter for parameter in command.params if isinstance(parameter, click.Argument)]
    for position, argument in enumerate(arguments, 1):
        words += _spellings(argument, [f"<argument {position}>"])
    for option in command.params:
        if isinstance(option, click.Option):
            words += _spellings(option, [*option.opts, *option.secondary_opts])
    tree = {path: words}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            tree |= command_tree(command.get_command(context, name), f"{path} {name}")
    return tree


def _spellings(parameter, names):
    """Return the names, and a word for each way in which the parameter may be used."""
    words = list(names)
    if isinstance(parameter.type, click.Choice):
        words += [f"{names[0]}={choice}" for choice in parameter.type.choices]
    elif isinstance(parameter, click.Option) and not parameter.is_flag:
        words.append(f"{names[0]}=VALUE")
    if parameter.multiple:
        words.append(f"{names[0]} repeated")
    if isinstance(parameter, click.Argument) and not parameter.required:
        words.append(f"{names[0]} left out")
    return words


def views(repo):
    """Return what each of `VIEWS` prints with --json."""
    printed = {}
    for line, result in zip(VIEWS, _run_with_json(repo, VIEWS), strict=True):
        assert result["exit_code"] == 0, result["stderr"]
        text = result["stdout"].replace(str(repo.folder), FOLDER)
        printed[line] = json.loads(text, object_hook=_without_clock)
    return printed


def _without_clock(table):
    return {key: value for key, value in table.items() if key not in _DEPENDS_ON_THE_CLOCK}


def _run_with_json(repo, lines):
    return run_all(repo, [f"{line} --json" for line in lines])


def take_tour(repo, name):
    """Return the exit code and the JSON keys of each of the tour's commands."""
    with FakeGitHub() as github:
        if name == "work":
            _prepare_work(repo, github)
        repo.write({"more.md": "- [ ] Gift cards\n", "scripts/good.py": "pass\n", "scripts/bad.py": "def\n"})
        results = _run_with_json(repo, TOURS[name])
    found = {}
    for line, result in zip(TOURS[name], results, strict=True):
        assert "a bug in nightcrew" not in result["stderr"], result["stderr"]
        found[line] = {"exit_code": result["exit_code"], "keys": keys_by_path(json.loads(result["stdout"]))}
    return found


def _prepare_work(repo, github):
    """Set the scene so that the lists in the reports of `run`, `test` and `plan` have entries."""
    repo.env |= github.env
    github.file("An issue with no label")
    task_list = json.loads(repo.file("ai_docs/agent/web/task_list.json"))
    task_list["tasks"] += [
        {"id": "web-10", "title": "Print", "assignee": "Ada"},
        {"id": "web-11", "title": "Fax", "assignee": "Ada"},
        {"id": "web-12", "title": "Lost a race", "status": "skipped", "reason": "conflict"},
        {"id": "web-13", "title": "Cannot pass", "verify": "false"},
    ]
    repo.commit(
        {
            "ai_docs/agent/web/task_list.json": task_list,
            "web/tasks.md": repo.file("web/tasks.md") + "\n- [ ] Sort by price\n",
            "api/test.sh": _REPORTING_TEST,
            "docs/index.txt": "",
            CONFIG: repo.file(CONFIG) + _MORE_COMPONENTS,
        }
    )
    for number, plan in enumerate(_PLANS):
        (repo.out / f"plan-{number}").write_text(json.dumps(plan))
    repo.agent("""
        [ "$NIGHTCREW_ROLE" = plan ] || { echo done > "$DIR/$NIGHTCREW_TASK.txt"; exit; }
        mv "$OUT/plan-0" .nightcrew/plan.json || cp "$OUT/plan-1" .nightcrew/plan.json
    """)


def keys_by_path(value, path="$", found=None):
    """Return the keys of every object in a JSON value, by the path to it. The entries of a list share one path."""
    found = {} if found is None else found
    if isinstance(value, list):
        for entry in value:
            keys_by_path(entry, f"{path}[]", found)
    elif isinstance(value, dict) and value:
        found[path] = sorted({*found.get(path, ()), *value})
        for key, inner in value.items():
            keys_by_path(inner, f"{path}.{key}", found)
    return found


def possible_setting_variables(every_key):
    """Return the names that could stand for the keys of a config."""
    config = tomllib.loads(every_key)
    names = ["MAX_ITERATIONS", "MAX_RETRIES"]
    names += [f"NIGHTCREW_{key}" for key in config if key not in ("version", "agent", "limits", "components")]
    for key in config["limits"]:
        names += [f"NIGHTCREW_{key}", f"NIGHTCREW_LIMITS__{key}"]
    for key in config["agent"]:
        names += [f"NIGHTCREW_AGENT_{key}", f"NIGHTCREW_AGENT__{key}"]
    return [name.upper() for name in names]


def setting_variables(repo, names):
    """Return those of the variables that nightcrew reads a setting from."""
    results = run_all(repo, [f"{name}={_REFUSED_VALUE} status" for name in names])
    return [name for name, result in zip(names, results, strict=True) if result["exit_code"] == 2]


def forge_token_variables(repo):
    """Return the variables from which a token reaches the forge that GITHUB_API_URL and GITHUB_REPOSITORY name."""
    with FakeGitHub() as github:
        repo.env |= {name: value for name, value in github.env.items() if value != TOKEN}
        results = _run_with_json(repo, [f"{name}={TOKEN} doctor --no-gates" for name in _FORGE_TOKENS])
    accepted = []
    for name, result in zip(_FORGE_TOKENS, results, strict=True):
        checks = json.loads(result["stdout"])["checks"]
        if any(check["status"] == "ok" and "acme/cards" in check["detail"] for check in checks):
            accepted.append(name)
    return accepted


def agent_key_variables(repo):
    """Return, by agent CLI, the variables with a key that it is given."""
    repo.env |= {name: f"key-for-{name.lower()}" for name in _AGENT_KEYS}
    repo.agent("""
        env > "$OUT/$NIGHTCREW_ROLE-${PROMPT##*-}"
        echo '{"tasks": []}' > .nightcrew/plan.json
    """)
    run_all(repo, [f"NIGHTCREW_AGENT_CLI={cli} plan web --force --max-retries 1" for cli in _AGENT_CLIS])
    dumps = sorted(repo.out.glob("plan-*"), key=lambda path: int(path.name.removeprefix("plan-")))
    given = {}
    for cli, dump in zip(_AGENT_CLIS, dumps, strict=True):
        given[cli] = [name for name in _names_in(dump) if name in _AGENT_KEYS]
    return given


def given_variables(repo):
    """Return the NIGHTCREW_ variables that an agent, a gate and a deploy command are given."""
    repo.agent('env > "$OUT/agent"; echo done > "$DIR/new.txt"')
    config = repo.file(CONFIG).replace('deploy = "echo deployed"', f'deploy = "env > {repo.out}/deploy"')
    repo.commit({CONFIG: config.replace('lint = "true"', f'lint = "env > {repo.out}/gate"')})
    run_all(repo, ["run --task web-8", "test web --deploy"])
    # These two only let nightcrew find its own processes again.
    private = ("NIGHTCREW_PLACE", "NIGHTCREW_PROCESS")
    given = {}
    for receiver in ("agent", "gate", "deploy"):
        names = _names_in(repo.out / receiver)
        given[receiver] = [name for name in names if name.startswith("NIGHTCREW_") and name not in private]
    return given


def _names_in(dump):
    return sorted(line.partition("=")[0] for line in dump.read_text().splitlines())
