"""Flags beat the environment, which beats the file, which beats the workspace's defaults."""

import pytest

from nightcrew.config.load import load_settings
from nightcrew.errors import NeedsPerson
from support.repo import CONFIG

RETRIES = ("limits", "max_retries")
MODEL = ("agent", "model")


@pytest.fixture
def load(tmp_path):
    def load(config="", *, flags=None, defaults=None, **environ):
        (tmp_path / CONFIG).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / CONFIG).write_bytes(config.encode())
        if defaults is not None:
            (tmp_path / "defaults.toml").write_text(defaults)
        return load_settings(tmp_path, environ, flags or {}, tmp_path / "defaults.toml")

    return load


@pytest.fixture
def refusal(load):
    def refusal(*args, **options):
        with pytest.raises(NeedsPerson) as raised:
            load(*args, **options)
        return str(raised.value)

    return refusal


def test_each_key_comes_from_the_highest_layer_that_sets_it(load):
    limits = load(
        "[limits]\nmax_retries = 5\nmax_iterations = 5\nmax_runners = 5",
        defaults="[limits]\nmax_retries = 4\nmax_iterations = 4\nmax_runners = 4\nmax_tokens_per_day = 4",
        flags={RETRIES: "7"},
        MAX_RETRIES="6",
        MAX_ITERATIONS="6",
    ).limits
    assert limits.max_retries == 7
    assert limits.max_iterations == 6
    assert limits.max_runners == 5
    assert limits.max_tokens_per_day == 4
    assert limits.max_agent_runs_per_day == 100


def test_the_prefixed_variable_beats_the_short_one(load):
    assert load(NIGHTCREW_MAX_RETRIES="2", MAX_RETRIES="1").limits.max_retries == 2


def test_the_spelling_with_two_underscores_wins(load):
    assert load(NIGHTCREW_LIMITS__MAX_RETRIES="9", NIGHTCREW_MAX_RETRIES="2").limits.max_retries == 9
    assert load(NIGHTCREW_AGENT__MODEL="two", NIGHTCREW_AGENT_MODEL="one").agent.model == "two"


@pytest.mark.parametrize("empty", ["", "  "])
def test_an_empty_variable_counts_as_unset(load, empty):
    assert load('branch = "trunk"', NIGHTCREW_BRANCH=empty).branch == "trunk"
    assert load(NIGHTCREW_MAX_RETRIES=empty, MAX_RETRIES="6").limits.max_retries == 6


@pytest.mark.parametrize("absent", [None, ""])
def test_an_absent_flag_counts_as_unset(load, absent):
    assert load(flags={RETRIES: absent}, MAX_RETRIES="6").limits.max_retries == 6


def test_a_variable_may_hold_a_json_list(load):
    settings = load('protect = ["c/"]', NIGHTCREW_PROTECT='["a/", "b/"]', NIGHTCREW_AGENT_COMMAND='["my agent", "-q"]')
    assert settings.protect == ["a/", "b/"]
    assert settings.agent.command == ["my agent", "-q"]


def test_a_list_may_be_plain_text_in_a_variable(load):
    agent = load(NIGHTCREW_AGENT_COMMAND="'my agent' -q", NIGHTCREW_AGENT_PASS_ENV="A, B").agent
    assert agent.command == ["my agent", "-q"]
    assert agent.pass_env == ["A", "B"]


def test_a_command_that_starts_with_a_bracket_stays_text(load):
    assert load(NIGHTCREW_NOTIFY="[ -f hook ] && ./hook").notify == "[ -f hook ] && ./hook"


@pytest.mark.parametrize(
    "name", ["NIGHTCREW_LOG_FORMAT", "NIGHTCREW_TASK", "NIGHTCREW_AGENT", "NIGHTCREW_LIMITS__NONE", "nightcrew_branch"]
)
def test_a_variable_that_names_no_setting_is_ignored(load, name):
    assert load(**{name: "json"}) == load()


def test_only_the_given_environment_is_read(load, monkeypatch, tmp_path):
    monkeypatch.setenv("NIGHTCREW_BRANCH", "from-the-process")
    monkeypatch.setenv("branch", "from-the-process")
    (tmp_path / ".env").write_text("NIGHTCREW_BRANCH=from-a-file\nbranch=from-a-file\n")
    monkeypatch.chdir(tmp_path)
    assert load().branch == ""


def test_cursor_model_beats_the_file(load):
    assert load('[agent]\nmodel = "file"', CURSOR_MODEL="composer").agent.model == "composer"


def test_cursor_model_yields_to_a_flag_and_to_our_own_variable(load):
    assert load(flags={MODEL: "flag"}, CURSOR_MODEL="composer").agent.model == "flag"
    assert load(NIGHTCREW_AGENT_MODEL="ours", CURSOR_MODEL="composer").agent.model == "ours"


def test_cursor_model_is_for_cursor_alone(load):
    assert load('[agent]\ncli = "command"', CURSOR_MODEL="composer").agent.model == "auto"
    assert load(defaults='[agent]\ncli = "claude"', CURSOR_MODEL="composer").agent.model == "auto"


def test_defaults_for_another_cli_give_only_what_suits_any_cli(load):
    defaults = '[agent]\ncli = "claude"\nmodel = "opus"\nargs = ["-v"]\npass_env = ["A"]'
    agent = load('[agent]\ncli = "codex"', defaults=defaults).agent
    assert agent.model == "auto"
    assert agent.args == []
    assert agent.pass_env == ["A"]


def test_defaults_for_the_same_cli_give_its_model(load):
    assert load('[agent]\ncli = "claude"', defaults='[agent]\ncli = "claude"\nmodel = "opus"').agent.model == "opus"


def test_a_table_that_names_an_agent_replaces_its_default_whole(load):
    planning = load('[agent.planning]\nmodel = "small"', defaults='[agent.planning]\ncli = "claude"').agent.planning
    assert planning.model == "small"
    assert planning.cli is None


def test_a_component_has_only_the_keys_that_were_written(load):
    assert load('[components.Web-2]\ntest = "true"').components["Web-2"].model_fields_set == {"test"}


def test_a_file_may_be_saved_as_people_save_it(load):
    clean = '[limits]\nrun_timeout = 5400\nmax_file_size = 2000000\n[agent]\ncli = "cursor"'
    typed = (
        '\ufeff# Ours\r\n\r\n[Limits]\r\nRun-Timeout = "1h 30min"\r\nmax_file_size = "2 mb"\r\n[agent]\r\ncli="Cursor"'
    )
    assert load(typed) == load(clean)


def test_a_bad_flag_is_named(refusal):
    message = refusal(flags={RETRIES: 0}, MAX_RETRIES="2")
    assert message == "--max-retries is 0, but it should be greater than or equal to 1."


@pytest.mark.parametrize("name", ["MAX_RETRIES", "NIGHTCREW_MAX_RETRIES", "NIGHTCREW_LIMITS__MAX_RETRIES"])
def test_a_bad_variable_is_named_as_it_was_spelt(refusal, name):
    assert refusal(**{name: "0"}) == f'{name} is "0", but it should be greater than or equal to 1.'


def test_a_bad_value_in_the_file_is_named_with_its_table(refusal):
    message = refusal("[limits]\nmax_retries = 0", MAX_ITERATIONS="2")
    assert message == f"{CONFIG}: limits.max_retries is 0, but it should be greater than or equal to 1."


def test_a_bad_default_names_the_workspace_file(refusal, tmp_path):
    message = refusal(defaults="[limits]\nmax_retries = 0")
    assert message.startswith(f"{tmp_path}/defaults.toml: limits.max_retries is 0")


def test_a_key_of_one_project_is_refused_as_a_default(refusal):
    message = refusal(defaults='branch = "main"')
    assert message.endswith("branch is no default. Only [agent], [limits], work_dir and notify are. Remove it.")


def test_a_key_in_the_wrong_table_is_told_where_it_belongs(refusal):
    assert refusal("max_retries = 2") == f"{CONFIG}: max_retries is not a valid key. It belongs under [limits]."


def test_a_key_in_two_spellings_is_refused(refusal):
    assert "max_retries is given twice" in refusal("[limits]\nmax_retries = 2\nMax-Retries = 3")
