"""Masking in --json, and output that cannot be written."""

import os
import subprocess

import pytest

from support.repo import NIGHTCREW


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def run_with(repo, *arguments, **streams):
    return subprocess.run([NIGHTCREW, *arguments], cwd=repo.root, env=repo.env, timeout=60, check=False, **streams)


def test_a_secret_that_spells_a_key_leaves_the_key_alone(repo):
    repo.add_tasks("First", {"title": "Second", "dependencies": ["web-1"]})

    tasks = repo("task", "list", "--json", CACHE_KEY="dependencies").json["tasks"]

    assert tasks[1]["dependencies"] == ["web-1"]


@pytest.mark.parametrize("secret", ["dependencies", 'with "quotes" and \\', "пароль-из-букв"])
def test_a_secret_in_a_value_is_masked(repo, secret):
    repo.add_tasks({"title": f"Use {secret}", "acceptance_criteria": [f"Has {secret}"]})

    [task] = repo("task", "list", "--json", CACHE_KEY=secret).json["tasks"]

    assert task["title"] == "Use ***"
    assert task["acceptance_criteria"] == ["Has ***"]


def test_a_secret_in_a_path_is_masked(repo):
    repo.add_tasks("Task")

    created = repo("spec", "create", "web-1", "--json", CACHE_KEY=repo.folder.name).json

    assert "/***/project/" in created["path"]


def test_a_closed_stdout_makes_no_noise(repo, closed_pipe):
    finished = run_with(repo, "status", stdout=closed_pipe, stderr=subprocess.PIPE)

    assert finished.returncode == 0
    assert finished.stderr == b""


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_closed_pipes_leave_the_exit_code_alone(repo, closed_pipe, log_format):
    repo.env["NIGHTCREW_LOG_FORMAT"] = log_format

    finished = run_with(repo, "task", "show", "web-9", "--json", stdout=closed_pipe, stderr=closed_pipe)

    assert finished.returncode == 2
