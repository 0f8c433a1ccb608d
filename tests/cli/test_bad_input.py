"""Bad input gets one message that names the file, the place and the fix."""

import pytest

from support.repo import CONFIG, TASK_LIST


def tasks(*listed):
    return {"tasks": [{"title": "Task", **fields} for fields in listed]}


@pytest.mark.parametrize(
    ("path", "content", "words"),
    [
        (TASK_LIST, '{"tasks": [\n{"title": "a",}]}', "line 2, column 15"),
        (TASK_LIST, {"version": 2, "tasks": []}, "Upgrade nightcrew"),
        (TASK_LIST, tasks({"id": "a"}, {"id": "a"}), "duplicate id a"),
        (
            TASK_LIST,
            tasks({"id": "a", "dependencies": ["b"]}, {"id": "b", "dependencies": ["a"]}),
            "cycle: a -> b -> a",
        ),
        (TASK_LIST, tasks({"dependencies": ["gone"]}), "gone, which does not exist"),
        (TASK_LIST, tasks({}, {"status": "maybe"}), 'tasks[1].status is "maybe"'),
        (TASK_LIST, {"tasks": [{"name": "No title"}]}, "tasks[0].title is missing"),
        (TASK_LIST, "[" * 100_000, "nested more than 100"),
        (TASK_LIST, "[]".encode("utf-16"), "Save the file as UTF-8"),
        (CONFIG, "[limits\n", "line 1, column 8"),
        (CONFIG, "[limits]\nmax_retrys = 2", "limits.max_retrys is not a valid key. Did you mean max_retries?"),
        (CONFIG, "max_retries = 2", "belongs under [limits]"),
        (CONFIG, '[limits]\nrun_timeout = "soon"', 'a duration such as "90s"'),
        (CONFIG, "version = 2", "Upgrade nightcrew"),
        (CONFIG, '[components.web]\npath = "../out"', "inside the repository"),
        (CONFIG, '[components.a]\ndepends_on = ["b"]\n[components.b]\ndepends_on = ["a"]', "cycle"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_file_is_named_in_one_line_and_nothing_changes(repo, path, content, words):
    repo.write({path: content})
    content_before = (repo.root / path).read_bytes()
    tip_before = repo.tip

    [message] = repo("run", code=2).text.splitlines()

    assert message.startswith(f"error: {path}: ")
    assert words in message
    assert (repo.root / path).read_bytes() == content_before
    assert repo.tip == tip_before


@pytest.mark.parametrize(
    ("arguments", "environment", "words"),
    [
        (["run", "wbe"], {}, "The components are: backend, common, web."),
        (["run"], {"MAX_RETRIES": "many"}, 'MAX_RETRIES is "many"'),
        (["run", "--max-iterations", "0"], {}, "--max-iterations is"),
        (["status"], {"PROJECT_ROOT": "/no/such/folder"}, "PROJECT_ROOT"),
        (["task", "create", "Title"], {}, "--component"),
        (["task", "create", " ", "-c", "web"], {}, "The title"),
        (["task", "create", "Title", "-c", "web", "--depends-on", "web-9"], {}, "no task web-9"),
        (["task", "list", "--status", "maybe"], {}, "pending, in_progress"),
        (["task", "show"], {}, "nightcrew task show --help"),
    ],
)
def test_bad_usage_is_explained_on_stderr_and_in_the_json(repo, arguments, environment, words):
    failed = repo(*arguments, "--json", code=2, **environment)
    assert words in failed.stderr
    assert words in failed.json["error"]


def test_a_misspelt_key_of_a_task_is_pointed_out_and_a_key_of_one_s_own_is_not(repo):
    repo.add_tasks({"title": "One", "verfy": "false", "depends_on": [], "colour": "red"})

    warnings = repo("run", "--dry-run").stderr

    assert '"verify"?' in warnings
    assert '"dependencies"?' in warnings
    assert "colour" not in warnings
