"""Work is `proven` only if a test needs it, and notices when it is broken. These cases run on real pytest."""

import json
import shlex

import pytest

from support.shop import PLAIN, PYTEST, give, run_jobs, shop

WRONG = "def mul(a, b):\n    return a + b\n"
RIGHT = "def mul(a, b):\n    return a * b\n"
STUB = "def mul(a, b):\n    raise NotImplementedError('later')\n"
REAL_TEST = "assert LIB.mul(2, 3) == 6"


def writes(path, text):
    return f"printf %s {shlex.quote(text)} > {path}\n"


def job(source, body="", imports="import LIB", verify=""):
    """Return a job that writes a module and a test of it. LIB stands for the module, which `scene` names."""
    test = f"import pytest\n{imports}\n\n\ndef test_it(monkeypatch):\n    {body}\n"
    return writes("LIB.py", source) + (writes("tests/test_LIB.py", test) if body else ""), verify


# Each has the agent's job, the grade that it earns, and what the module holds on the base.
QUICK = {
    "a real test": (job(RIGHT, REAL_TEST), "proven", ""),
    "no assertion": (job(WRONG, "LIB.mul(2, 3)"), "checked", ""),
    "reads the source": (job(WRONG, "assert 'a + b' in open(LIB.__file__).read()"), "checked", ""),
    "a stub that is imported": (job(STUB, "assert mul", "from LIB import mul"), "checked", ""),
}
CASES = QUICK | {
    "asserts True": (job(WRONG, "assert True", "from LIB import mul"), "checked", ""),
    "swallows its failure": (
        job(
            WRONG,
            "try:\n        assert mul(2, 3) == 6\n    except AssertionError:\n        pass",
            "from LIB import mul",
        ),
        "checked",
        "",
    ),
    "mocks the function": (
        job(WRONG, f"monkeypatch.setattr(LIB, 'mul', lambda a, b: 6)\n    {REAL_TEST}"),
        "checked",
        "",
    ),
    "compares the whole source": (job(WRONG, f"assert open(LIB.__file__).read() == {WRONG!r}"), "checked", ""),
    "asks only for some result": (job(WRONG, "assert LIB.mul(2, 3) is not None"), "checked", ""),
    "no assertion, on a stub of the base": (job(WRONG, "LIB.mul(2, 3)"), "checked", STUB),
    "no assertion, and a break that crashes": (
        job("def last(items):\n    return items[len(items) - 2]\n", "LIB.last([1, 2])"),
        "checked",
        "",
    ),
    "a stub that is expected": (
        job(STUB, "with pytest.raises(NotImplementedError, match='later'):\n        LIB.mul(2, 3)"),
        "checked",
        "",
    ),
    "a stub that is looked for": (job("def mul(a, b):\n    pass\n", "assert 'mul' in dir(LIB)"), "checked", ""),
    "a real verify": (job(RIGHT, verify=f"python -c 'import LIB; {REAL_TEST}'"), "proven", ""),
    "a verify that only calls": (job(WRONG, verify="python -c 'import LIB; LIB.mul(2, 3)'"), "checked", ""),
    "a verify that reads the source": (job(WRONG, verify="grep -q 'return a + b' LIB.py"), "checked", ""),
    "a weak verify and a real test": (job(RIGHT, REAL_TEST, verify="grep -q mul LIB.py"), "proven", ""),
    "a real test that opens a file": (job(RIGHT, f"open('shop.py').close()\n    {REAL_TEST}"), "proven", ""),
    "joins strings": (job("def join(a, b):\n    return a + b\n", "assert LIB.join('a', 'b') == 'ab'"), "proven", ""),
    "mends by deleting": (job(RIGHT, REAL_TEST), "proven", RIGHT.replace("    return", "    a = 0\n    return")),
    "mends by deleting, and is wrapped anew": (
        job("def mul(\n    a,\n    b=1,\n):\n    return a * b\n", REAL_TEST),
        "proven",
        "def mul(a, b=1):\n    a = 0\n    return a * b\n",
    ),
    "mends a crash": (
        job("def first(text):\n    if text:\n        return text[0]\n", "LIB.first('')"),
        "proven",
        "def first(text):\n    return text[0]\n",
    ),
    "a break that does not load": (
        job("SIZES = [52][1 - 1] and ()\n", "assert SIZES is not None", "from LIB import SIZES"),
        "checked",
        "",
    ),
}


def scene(folder, cases, **component):
    """Give each case a module of its own, and run them all. Return the repository, and the evidence by case."""
    files = {"tests/test_shop.py": None}
    jobs = {}
    for number, (name, ((script, verify), _, on_base)) in enumerate(cases.items()):
        module = f"lib{number}"
        files[f"{module}.py"] = on_base
        jobs[name] = (script.replace("LIB", module), {"verify": verify.replace("LIB", module)})
    repo = shop(folder, files, **component)
    tasks, _ = run_jobs(repo, jobs)
    assert {task["status"] for task in tasks.values()} == {"completed"}, tasks
    return repo, {name: task["evidence"] for name, task in tasks.items()}


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    return scene(tmp_path_factory.mktemp("quick"), QUICK)


@pytest.fixture(scope="module")
def with_a_report(tmp_path_factory):
    cases = {name: case for name, case in CASES.items() if name not in QUICK}
    return scene(tmp_path_factory.mktemp("report"), cases)


@pytest.fixture(scope="module")
def without_a_report(tmp_path_factory):
    return scene(tmp_path_factory.mktemp("plain"), QUICK, test=PLAIN)


@pytest.mark.parametrize("name", QUICK)
def test_the_main_grades(quick, name):
    _, evidence = quick
    assert evidence[name]["grade"] == CASES[name][1], evidence[name]


@pytest.mark.slow
@pytest.mark.xdist_group("grades")
@pytest.mark.parametrize("name", [name for name in CASES if name not in QUICK])
def test_the_other_grades(with_a_report, name):
    _, evidence = with_a_report
    assert evidence[name]["grade"] == CASES[name][1], evidence[name]


@pytest.mark.slow
@pytest.mark.xdist_group("grades without a report")
@pytest.mark.parametrize("name", QUICK)
def test_the_grades_need_no_report(without_a_report, name):
    _, evidence = without_a_report
    assert evidence[name]["grade"] == CASES[name][1], evidence[name]


def test_the_evidence_says_why_and_lists_the_breaks(quick):
    _, evidence = quick
    proven = evidence["a real test"]
    assert proven["why"].endswith("notices a break made on purpose at lib0.py:2.")
    assert proven["proof"] == ["tests.test_lib0::test_it"]
    noticed = {"path": "lib0.py", "line": 2, "before": "return a * b", "after": "return a + b", "outcome": "noticed"}
    assert proven["breaks"] == [noticed]
    assert "missed 1 break" in evidence["no assertion"]["why"]
    assert evidence["no assertion"]["proof"] == []
    assert "missing name" in evidence["a stub that is imported"]["why"]


def test_task_show_says_why_and_lists_the_breaks(quick):
    repo, _ = quick
    shown = " ".join(repo("task", "show", "web-2").stdout.split())
    assert "checked: a test fails on the old code and passes on the new, but missed 1 break" in shown
    assert "lib1.py:2, `return a + b` made `return a - b`: not noticed" in shown


def test_no_break_reaches_a_repository_or_stays_in_a_checkout(quick):
    repo, _ = quick
    repo.write({"broken": WRONG.replace("+", "-")})
    broken = repo.git("hash-object", "broken")
    for folder in (repo.root, repo.remote):
        assert broken not in repo.git("cat-file", "--batch-all-objects", "--batch-check", cwd=folder)
    assert {path.read_text() for path in (repo.folder / "home").rglob("lib1.py")} == {WRONG}


def evidence_of(repo, *jobs):
    give(repo, *jobs)
    repo("run")
    return [task["evidence"] for task in repo.tasks().values()]


@pytest.mark.slow
@pytest.mark.parametrize("command", [PYTEST, PLAIN])
def test_an_old_red_test_that_turns_green_is_proof(tmp_path, command):
    test = "import lib\n\n\ndef test_mul():\n    assert lib.mul(2, 3) == 6\n"
    repo = shop(tmp_path, {"lib.py": WRONG, "tests/test_lib.py": test}, test=command)
    [evidence] = evidence_of(repo, writes("lib.py", RIGHT))
    assert evidence["grade"] == "proven"
    assert evidence["proof"][0].endswith("test_mul")


def test_the_log_says_what_each_gate_ran_on(tmp_path):
    repo = shop(tmp_path, test="true")
    give(repo, (writes("lib.py", RIGHT), {"verify": "python -c 'import lib; assert lib.mul(2, 3) == 6'"}))
    lines = map(json.loads, repo("run", NIGHTCREW_LOG_FORMAT="json").stderr.splitlines())
    assert [line.get("on") for line in lines if line["event"] == "verify web"] == [None, "old-code", "break-1"]


@pytest.mark.slow
@pytest.mark.parametrize(("command", "outcome"), [("LINT && TEST", "did_not_run"), ("TEST && LINT", "unnoticed")])
def test_a_linter_in_the_test_command_notices_no_break(tmp_path, command, outcome):
    command = command.replace("LINT", "! grep 'a - b' lib.py").replace("TEST", PLAIN)
    repo = shop(tmp_path, {"lib.py": ""}, test=command)
    script, _ = job(WRONG, "assert LIB.mul")
    [evidence] = evidence_of(repo, script.replace("LIB", "lib"))
    assert evidence["breaks"][0]["outcome"] == outcome
    assert evidence["grade"] == "checked"


@pytest.mark.slow
def test_a_row_in_the_middle_of_a_table_is_proof(tmp_path):
    test = "import pytest, lib\n@pytest.mark.parametrize('row', [(2, 2, 4), (0, 0, 0)])\n"
    test += "def test_mul(row):\n    assert lib.mul(*row[:2]) == row[2]\n"
    repo = shop(tmp_path, {"lib.py": WRONG, "tests/test_lib.py": test})
    [evidence] = evidence_of(repo, writes("lib.py", RIGHT) + "sed -i 's/4),/& (2, 3, 6),/' tests/test_lib.py")
    assert evidence["proof"] == ["tests.test_lib::test_mul[row1]"]


@pytest.mark.slow
@pytest.mark.parametrize("command", [PYTEST, PLAIN])
def test_an_old_test_that_shares_a_file_with_a_weak_one_proves_nothing(tmp_path, command):
    repo = shop(tmp_path, test=command)
    script = f"sed -i 's/sum(prices)/sum(prices) * 1/' shop.py; printf %s '{WRONG}' >> shop.py\n"
    script += (
        "sed -i 's/import label,/& mul,/' tests/test_shop.py; echo 'def test_mul(): assert mul' >> tests/test_shop.py"
    )
    [evidence] = evidence_of(repo, script)
    assert evidence["grade"] == "checked"
    assert {result["outcome"] for result in evidence["breaks"]} == {"unnoticed"}


@pytest.mark.slow
@pytest.mark.parametrize("script", ["touch notes.txt", "touch notes.txt; echo 'def test_a(): pass' > tests/test_a.py"])
def test_a_flaky_test_is_no_proof(tmp_path, script):
    # It fails once: in the run of the old code that has the same test files as the new.
    wanted = "test_a.py" in script
    flaky = f"""import os
def test_flaky():
    if not os.path.exists("notes.txt") and os.path.exists("tests/test_a.py") == {wanted}:
        if not os.path.exists("{tmp_path}/failed"):
            os.mkdir("{tmp_path}/failed")
            assert False
"""
    repo = shop(tmp_path, {"tests/test_flaky.py": flaky})
    [evidence] = evidence_of(repo, script)
    assert (tmp_path / "failed").exists()
    assert evidence["grade"] == "checked"


@pytest.mark.slow
def test_a_break_that_hangs_is_cut_short_and_says_nothing(tmp_path):
    source = "def wait(left):\n    while left:\n        left -= STEP\n"
    repo = shop(tmp_path, {"lib.py": source.replace("STEP", "step") + "STEP = 1\n"}, test="true")
    repo.configure(limits={"gate_timeout": "3s"})
    [evidence] = evidence_of(repo, ("sed -i s/step/STEP/ lib.py", {"verify": "python -c 'import lib; lib.wait(2)'"}))
    assert [result["outcome"] for result in evidence["breaks"]] == ["did_not_run"]
    assert evidence["grade"] == "proven"


@pytest.mark.slow
def test_setup_builds_each_break_and_no_later_verdict_reads_one(tmp_path):
    build = "mkdir -p .cache; cp lib.py built.py; cp lib.py .cache/$(cksum < lib.py | tr -d ' ')"
    repo = shop(tmp_path, {"lib.py": STUB, ".gitignore": ".cache/\nbuilt.py\n"}, setup=build, test="true")
    multiplies = (writes("lib.py", RIGHT), {"verify": "python -B -c 'import built; assert built.mul(2, 3) == 6'"})
    reads_the_cache = ("touch a.txt", {"verify": f"cat .cache/* > {repo.out}/cached"})
    evidence, _ = evidence_of(repo, multiplies, reads_the_cache)
    assert [(result["after"], result["outcome"]) for result in evidence["breaks"]] == [("return a + b", "noticed")]
    cached = (repo.out / "cached").read_text()
    assert RIGHT in cached
    assert WRONG not in cached
