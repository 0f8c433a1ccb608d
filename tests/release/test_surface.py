"""All that the release offered still exists. Adding to it is free."""

import sys

import pytest

from nightcrew.cli.main import nightcrew
from release import surface
from release.recording import RECORDING, answer, open_recording, recorded, run_all
from support.repo import CONFIG, ROOT

RELEASED = recorded("surface.json")


@pytest.fixture
def repo(tmp_path):
    return open_recording(tmp_path)


def lost(released, today):
    """Compare two tables of word lists, and return what today's lacks."""
    missing = []
    for name, words in released.items():
        missing += [f"{name}: {word}" for word in words if word not in today.get(name, [])]
    return missing


def test_every_command_exists():
    assert RELEASED["commands"].keys() <= surface.command_tree(nightcrew).keys()


def test_every_argument_flag_alias_and_choice_exists():
    assert lost(RELEASED["commands"], surface.command_tree(nightcrew)) == []


@pytest.mark.parametrize(("script", "command"), RELEASED["scripts"].items())
def test_a_script_takes_the_flags_of_its_command(repo, script, command):
    usage = repo("--help", program=(sys.executable, str(ROOT / "tools/agent" / script))).stdout

    flags = [word for word in RELEASED["commands"][f"nightcrew {command}"] if word.startswith("-") and "=" not in word]
    assert [flag for flag in flags if flag not in usage] == []


def test_every_config_key_is_taken(repo):
    repo.commit({CONFIG: (RECORDING / "every_key.toml").read_text("utf-8")})

    components = answer(repo, "status web")["components"]

    assert components[0]["test"] == "sh tests/check.sh {report}"


def test_every_variable_that_stood_for_a_setting_is_read(repo):
    unknown = "NIGHTCREW_NO_SUCH_SETTING"
    assert surface.setting_variables(repo, [unknown, *RELEASED["setting_variables"]]) == RELEASED["setting_variables"]


def test_every_variable_for_the_forge_s_token_is_read(repo):
    assert surface.forge_token_variables(repo) == RELEASED["forge_token_variables"]


def test_every_agent_cli_is_given_its_keys(repo):
    assert lost(RELEASED["agent_key_variables"], surface.agent_key_variables(repo)) == []


def test_agents_gates_and_deploys_are_given_their_variables(repo):
    assert lost(RELEASED["given_variables"], surface.given_variables(repo)) == []


def test_project_root_names_the_repository(repo):
    shown = repo("task", "show", "web-1", "--json", cwd=repo.out, PROJECT_ROOT=str(repo.root))
    assert shown.json["title"] == "Show the total"


def test_cursor_model_names_cursor_s_model(repo):
    repo.agent('echo "$@" > "$OUT/arguments"')

    run_all(repo, ["NIGHTCREW_AGENT_CLI=cursor CURSOR_MODEL=a-model plan web --force --max-retries 1"])

    assert "--model a-model" in (repo.out / "arguments").read_text()


def test_a_variable_holds_a_file_of_copy_files(repo):
    backend = '[components.backend]\ncopy_files = ["db.ignored"]\nlint = "grep -q hello db.ignored"\n'
    repo.commit({CONFIG: repo.file(CONFIG).replace("[components.backend]\n", backend)})

    tested = answer(repo, "NIGHTCREW_FILE_BACKEND_DB_IGNORED=hello test backend")

    assert tested["components"][0]["result"] == "green"


def test_the_tours_visit_every_command_that_had_json():
    visited = [f"nightcrew {line} " for tour in RELEASED["tours"].values() for line in tour]
    with_json = [path for path, words in RELEASED["commands"].items() if "--json" in words]
    # `feature` is another name for `task`.
    names = {path.replace(" feature ", " task ") for path in with_json}
    assert [name for name in names if not any(line.startswith(f"{name} ") for line in visited)] == []


@pytest.mark.parametrize("tour", RELEASED["tours"])
def test_every_command_answers_with_its_json_keys_and_exit_code(repo, tour):
    today = surface.take_tour(repo, tour)

    for line, released in RELEASED["tours"][tour].items():
        assert today[line]["exit_code"] == released["exit_code"], line
        assert lost(released["keys"], today[line]["keys"]) == [], line
