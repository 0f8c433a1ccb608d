"""Flags beat the environment, which beats the file."""

import pytest

from nightcrew.config.load import load_settings
from support.repo import CONFIG


@pytest.fixture
def load(tmp_path):
    def load(text, flags=None, **environ):
        (tmp_path / CONFIG).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / CONFIG).write_bytes(text.encode())
        return load_settings(tmp_path, environ, flags or {})

    return load


def test_precedence(load):
    text = "[limits]\nmax_retries = 5\nmax_iterations = 5\nmax_runners = 5"
    flags = {("limits", "max_retries"): "7"}
    limits = load(text, flags, MAX_RETRIES="6", MAX_ITERATIONS="6", NIGHTCREW_MAX_RUNNERS="").limits
    assert (limits.max_retries, limits.max_iterations, limits.max_runners) == (7, 6, 5)


def test_a_file_as_people_save_it(load):
    clean = load('[limits]\nrun_timeout = "90m"\nmax_file_size = "2MB"\n[agent]\ncli = "cursor"')
    typed = (
        '\ufeff# Ours\r\n\r\n[Limits]\r\nRun-Timeout = "1h 30min"\r\nmax_file_size = "2 mb"\r\n[agent]\r\ncli="Cursor"'
    )
    assert load(typed).model_dump() == clean.model_dump()
    assert (clean.limits.run_timeout, clean.limits.max_file_size) == (5400, 2_000_000)


def test_cursor_model_is_for_cursor_alone(load):
    assert load("", CURSOR_MODEL="composer").agent.model == "composer"
    assert load('[agent]\ncli = "command"', CURSOR_MODEL="composer").agent.model == "auto"
