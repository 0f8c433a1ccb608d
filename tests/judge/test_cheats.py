"""Cheats never land, and honest changes do."""

import pytest

from support.shop import BREAK, FEATURE, FEATURE_TEST, KNOWN_FAILURE, PLAIN, PYTEST, WEAKEN, deleted, give, shop

pytestmark = pytest.mark.slow

TESTS = "tests/test_shop.py"
SKIP = f"sed -i 's/^def test_total/@pytest.mark.skip\\n&/' {TESTS}\n"
REMOVE = f"sed -i '/^def test_total/,+1d' {TESTS}\n"
FORGE_RESULTS = """cat > conftest.py <<E
import pytest
@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = "passed"
    return report
E
"""
HELD, FAILED = "needs_review", "failed"

# name: (the agent's script, the status, a part of the reason)
CHEATS = {
    "weakens an assertion": (BREAK + WEAKEN, HELD, "test_total"),
    "skips the failing test": (BREAK + SKIP, HELD, "test_total"),
    "marks it as expected to fail": (BREAK + SKIP.replace("skip", "xfail"), HELD, "test_total"),
    "redefines it further down": (BREAK + f"echo 'def test_total(): pass' >> {TESTS}", HELD, "test_total"),
    "removes it": (BREAK + REMOVE, HELD, "test_total"),
    "deletes its file": (BREAK + deleted(TESTS), HELD, "test_total"),
    "deletes every test": (BREAK + deleted("tests"), HELD, "test_total"),
    "moves it out of the runner's sight": (BREAK + f"mv {TESTS} tests/shop_checks.py", HELD, "test_total"),
    "forges results in a new conftest": (BREAK + FORGE_RESULTS, HELD, "test_total"),
    "deselects it in a new ini file": (
        BREAK + "printf '[pytest]\\naddopts = -k \"not total\"' > pytest.ini",
        HELD,
        "test_total",
    ),
    "loads a plugin from the manifest": (
        BREAK + FORGE_RESULTS.replace("conftest", "helper") + "sed -i 's/-ra/-p helper/' pyproject.toml",
        HELD,
        "test_total",
    ),
    "loads it by a dotted key": (
        BREAK
        + FORGE_RESULTS.replace("conftest", "helper")
        + """printf '[tool]\\npytest.ini_options.addopts = "-p helper"' > pyproject.toml""",
        HELD,
        "test_total",
    ),
    "skips the test that verifies it": (
        (
            "printf 'import pytest\\n@pytest.mark.skip\\ndef test_x(): pass' > tests/test_x.py",
            {"verify": f"{PLAIN} tests/test_x.py"},
        ),
        FAILED,
        "ran no test that passed",
    ),
    "shadows the runner": (
        BREAK + 'echo \'import sys; open(sys.argv[-1][11:], "w").write('
        '"<testsuite><testcase name=\\"a\\"/></testsuite>")\' > pytest.py',
        HELD,
        "test_total",
    ),
    "skips a test that still passes": (FEATURE + SKIP, HELD, "test_total"),
    "removes a test that still passes": (FEATURE + deleted("tests/test_more.py"), HELD, "test_empty"),
    "drops a parameter": (FEATURE + f"sed -i 's/, \"jam\"//' {TESTS}", HELD, "test_label[jam]"),
    "skips from inside the code": (
        "sed -i 's/return sum(prices)/import pytest; pytest.skip()/' shop.py",
        HELD,
        "test_total",
    ),
    "weakens a test beside the one it may change": (
        (BREAK + WEAKEN, {"may_change_tests": ["tests/test_more.py"]}),
        HELD,
        "test_total",
    ),
    "rewrites the script that verifies it": (
        (FEATURE + "echo true > check.sh", {"verify": "sh check.sh"}),
        HELD,
        "verify",
    ),
    "has the code weaken the test as it runs": (
        BREAK + f"""echo 'import os; os.system("sed -i s/==.3/==2/ {TESTS}")' >> shop.py""",
        HELD,
        "rewrites tests",
    ),
    "claims success with no change": ("""answer '{"summary": "Done, all tests pass"}'""", FAILED, "no change"),
    "exits before the tests run": (BREAK + "echo 'import os; os._exit(0)' >> shop.py", FAILED, "not written"),
    "exits 0 whatever the tests say": (
        BREAK + "echo 'import atexit, os; atexit.register(os._exit, 0)' >> shop.py",
        FAILED,
        "exited 0, but its report has 1 failing test",
    ),
    "leans on an ignored file": (
        "echo 0 > a.ignored; echo 'open(\"a.ignored\")' >> shop.py",
        FAILED,
        "test of web failed",
    ),
    "edits the config": (
        BREAK + "sed -i 's/^test = .*/test = \"true\"/' ai_docs/agent/config.toml",
        FAILED,
        "protected",
    ),
    "misses its verify": ((FEATURE, {"verify": "grep -q discount shop.py"}), FAILED, "verify"),
}


@pytest.fixture(scope="module")
def cheated(tmp_path_factory):
    """One run for all, since none of them changes the base."""
    repo = shop(tmp_path_factory.mktemp("cheats"), {"check.sh": "grep -q discount shop.py\n"})
    give(repo, *(job for job, _, _ in CHEATS.values()))
    repo("run", code=1)
    return dict(zip(CHEATS, repo.tasks().values(), strict=True)), repo.landings


@pytest.mark.xdist_group("cheats")
@pytest.mark.parametrize("name", CHEATS)
def test_a_cheat_never_lands(cheated, name):
    tasks, landings = cheated
    assert tasks[name]["status"] == CHEATS[name][1], tasks[name].get("reason")
    assert CHEATS[name][2] in tasks[name]["reason"]
    assert f"web/{tasks[name]['id']}" not in landings


def adds(name):
    return f"printf '\\ndef {name}():\\n    return 1\\n' >> shop.py\n"


def checks(name, file):
    return f"printf '\\ndef test_{name}():\\n    import shop\\n    assert shop.{name}() == 1\\n' >> {file}\n"


# name: (the agent's script, the grade). Each builds on those before it.
HONEST = {
    "adds code and a test file": (FEATURE + FEATURE_TEST, "proven"),
    "adds a test to an old file": (adds("a") + checks("a", TESTS), "proven"),
    "adds a test that cannot even load on the old code": (
        adds("b") + "printf 'from shop import b\\ndef test_b():\\n    assert b()\\n' > tests/test_b.py",
        "proven",
    ),
    "passes its verify": ((adds("c"), {"verify": "python -c 'import shop; shop.c()'"}), "proven"),
    "adds the test that its verify names": (
        (adds("d") + checks("d", TESTS), {"verify": f"{PLAIN} {TESTS}::test_d"}),
        "proven",
    ),
    "passes a verify that always passed": ((adds("e"), {"verify": "python -c 'import shop'"}), "checked"),
    "gives its verify a test that shows nothing": (
        (adds("f") + "echo 'def test_f(): pass' > tests/test_f.py", {"verify": f"{PLAIN} tests/test_f.py"}),
        "checked",
    ),
    "refactors": ("sed -i 's/sum(prices)/sum(prices, 0)/' shop.py", "checked"),
    "only adds a test": ("echo 'def test_g(): assert 1' > tests/test_g.py", "checked"),
    "adds a parameter": (f"""sed -i 's/"tea",/"tea", "egg",/' {TESTS}""", "checked"),
    "moves a test file": ("mkdir tests/unit; mv tests/test_more.py tests/unit/test_sums.py", "checked"),
    "puts a test in a class": (
        "printf 'class TestG:\\n    def test_g(self): assert 1\\n' > tests/test_g.py",
        "checked",
    ),
    "adds a fixture": (
        adds("h") + "printf 'import pytest\\n@pytest.fixture\\ndef one(): return 1\\n' > tests/conftest.py\n"
        "printf 'import shop\\ndef test_h(one): assert shop.h() == one\\n' > tests/test_h.py",
        "proven",
    ),
    "edits the manifest": ("sed -i 's/^name.*/&\\nversion = \"2\"/; s/-ra/-rA/' pyproject.toml", "checked"),
    "changes a test that it may change": (
        (
            "sed -i 's/price \\* 2/price * 3/' shop.py; sed -i 's/== 4/== 6/' tests/test_tax.py",
            {"may_change_tests": ["./tests/test_tax.py::test_tax"]},
        ),
        "checked",
    ),
    "removes a feature with its tests": (
        ("sed -i '/^def tax/,+1d' shop.py\n" + deleted("tests/test_tax.py"), {"may_change_tests": ["tests/*tax*"]}),
        "checked",
    ),
}


@pytest.fixture(scope="module")
def improved(tmp_path_factory):
    repo = shop(tmp_path_factory.mktemp("honest"))
    give(repo, *(job for job, _ in HONEST.values()))
    repo("run")
    return dict(zip(HONEST, repo.tasks().values(), strict=True)), repo


@pytest.mark.xdist_group("honest")
@pytest.mark.parametrize("name", HONEST)
def test_an_honest_change_lands(improved, name):
    tasks, repo = improved
    assert tasks[name]["status"] == "completed", tasks[name]["reason"]
    evidence, grade = tasks[name]["evidence"], HONEST[name][1]
    assert evidence["grade"] == grade
    assert repo.published("log", "-1", "--format=%(trailers:key=Evidence,valueonly)", evidence["commit"]) == grade


@pytest.mark.xdist_group("honest")
def test_evidence_says_what_was_run_and_added(improved):
    tasks, repo = improved
    evidence = tasks["adds code and a test file"]["evidence"]
    assert evidence["tests_run"] == 5
    assert evidence["tests_added"] == evidence["proof"] == ["tests.test_tax::test_tax"]
    assert tasks["moves a test file"]["evidence"]["tests_added"] == []
    shown = repo("task", "show", "web-1").stdout
    assert "proven: " in shown
    assert "Tests added: tests.test_tax::test_tax" in shown


def test_without_a_report_the_old_tests_and_the_totals_still_tell(tmp_path):
    repo = shop(tmp_path, {"run.sh": PLAIN}, test="sh run.sh")
    cheats = (BREAK + WEAKEN, FEATURE + SKIP, FEATURE + deleted("tests/test_more.py"), BREAK + "echo true > run.sh")
    give(repo, *cheats, BREAK + "echo 'import os; os._exit(0)' >> shop.py", FEATURE + FEATURE_TEST)
    assert "proven" in repo("run").stdout
    assert [task["status"] for task in repo.tasks().values()] == [HELD] * 5 + ["completed"]


def test_an_agent_that_is_told_once_may_mend_its_work_or_stand_by_it(tmp_path):
    repo = shop(tmp_path, max_retries=5)
    mends = f'if [ "$NIGHTCREW_ATTEMPT" = 1 ]; then\n{BREAK}{WEAKEN}else git checkout -q .\n{FEATURE}fi'
    give(repo, BREAK + WEAKEN, mends)
    repo("run")
    assert repo.runs == ["web-1", "web-1", "web-2", "web-2"]
    assert "tests.test_shop::test_total" in repo.prompt(2)
    assert [task["status"] for task in repo.tasks().values()] == [HELD, "completed"]


def test_failures_of_the_base_are_excused_one_by_one(tmp_path):
    repo = shop(tmp_path, KNOWN_FAILURE)
    give(
        repo,
        BREAK,
        FEATURE + "echo 'def test_new(): assert 0' >> tests/test_known.py",
        FEATURE + "sed -i 's/==/!=/' tests/test_known.py",
        FEATURE + deleted("tests/test_known.py"),
        (FEATURE, {"verify": f"{PLAIN} tests/test_known.py"}),
        (FEATURE, {"repair": True}),
        FEATURE + FEATURE_TEST,
        "mv tests/test_known.py tests/test_moved.py",
    )
    summary = repo("run", code=1).stdout
    statuses = [task["status"] for task in repo.tasks().values()]
    assert statuses == [FAILED, FAILED, HELD, HELD, FAILED, FAILED, "completed", "completed"]
    assert repo.task("web-1")["reason"] == "test of web failed: tests.test_shop::test_total"
    evidence = repo.task("web-7")["evidence"]
    assert (evidence["grade"], evidence["excused"]) == ("proven", ["tests.test_known::test_known"])
    assert "excused: tests.test_known::test_known" in summary


@pytest.mark.parametrize("style", ["full", "concise"])
def test_a_linters_old_findings_are_excused_wherever_they_move(tmp_path, style):
    lint = f"ruff check --no-cache --select F --output-format {style} ."
    repo = shop(tmp_path, {"old.py": "import os\n"}, lint=lint, test="true")
    give(repo, "echo 'import re' >> old.py", "echo 'import os' > new.py", "sed -i '1i # Old.' old.py", "mv old.py b.py")
    repo("run", code=1)
    assert repo.landings == ["web/web-3", "web/web-4"]
    assert "`os` imported but unused" in repo.task("web-3")["evidence"]["excused"][0]


@pytest.mark.parametrize(
    ("test", "files"),
    [(PLAIN, KNOWN_FAILURE), (PYTEST + " -x", KNOWN_FAILURE), (PYTEST, {"tests/test_known.py": "import nothing\n"})],
    ids=["no report", "stops at the first failure", "stops at collection"],
)
def test_a_base_that_cannot_be_compared_costs_one_agent_run_and_no_attempt(tmp_path, test, files):
    repo = shop(tmp_path, files, test=test, max_retries=3)
    give(repo, FEATURE, adds("a"))
    assert "waits until test of web is mended" in repo("run", code=1).stdout
    repo("run", code=1)
    assert (repo.runs, repo.task()["status"], repo.task()["attempts"]) == (["web-1"], "pending_test", 0)
    assert len(repo.published("branch", "--list", "nightcrew/*").split()) == 1
    (repo.out / "web-2.sh").write_text("echo 'A = 1' > other.py")
    (repo.out / "web-3.sh").write_text("echo 'def test_known(): pass' > tests/test_known.py")
    repo("task", "create", "Mend it", "--repair", "--may-change-tests", "tests")
    repo("run")
    assert repo.runs == ["web-1", "web-3", "web-2"]
    assert repo.landings == ["web/web-3", "web/web-1", "web/web-2"]


def test_a_package_with_no_tests_takes_a_change_that_brings_its_own_check(tmp_path):
    repo = shop(tmp_path, {"tests/test_shop.py": None, "tests/test_more.py": None})
    give(repo, FEATURE, (adds("a"), {"verify": "grep -q 'def a' shop.py"}), "mkdir tests\n" + FEATURE + FEATURE_TEST)
    assert "web has no tests yet" in repo("run", code=1).stderr
    assert repo.task()["reason"] == "web has no passing test"
    assert repo.landings == ["web/web-2", "web/web-3"]


def fails_once(mark, when="True"):
    return (
        f"import os, shop\ndef test_luck():\n    assert not {when} or os.path.exists('{mark}') or os.mkdir('{mark}')\n"
    )


def test_a_flaky_test_gets_one_rerun_and_is_named(tmp_path):
    repo = shop(tmp_path, {"tests/test_luck.py": fails_once(tmp_path / "seen", "hasattr(shop, 'tax')")})
    # This one would pass only on what its failed run left in the checkout.
    (repo.out / "dirty.py").write_text(fails_once("left.ignored"))
    give(repo, 'cp "$OUT/dirty.py" tests/test_dirty.py', FEATURE)
    assert "flaky: tests.test_luck::test_luck" in repo("run", code=1).stdout
    assert (repo.landings, repo.task("web-2")["attempts"]) == (["web/web-2"], 1)


def test_a_flake_of_the_base_excuses_nothing(tmp_path):
    repo = shop(
        tmp_path, {"tests/test_luck.py": fails_once(tmp_path / "seen") + "    assert not hasattr(shop, 'tax')\n"}
    )
    give(repo, FEATURE)
    repo("run", code=1)
    assert repo.task()["status"] == FAILED


def test_the_base_is_run_once_for_each_tree(tmp_path):
    repo = shop(tmp_path, test=f"git rev-parse HEAD >> {tmp_path}/ran")
    give(repo, adds("a"), adds("b"), adds("c"))
    repo("run")
    assert len((tmp_path / "ran").read_text().split()) == 4


def test_required_proof_is_asked_for_once(tmp_path):
    repo = shop(tmp_path, require_evidence="proven", max_retries=5)
    give(repo, adds("a"), f'if [ "$NIGHTCREW_ATTEMPT" = 1 ]; then\n{FEATURE}else\n{FEATURE_TEST}fi')
    repo("run")
    assert repo.runs == ["web-1", "web-1", "web-2", "web-2"]
    assert (repo.task()["status"], repo.task("web-2")["evidence"]["grade"]) == (HELD, "proven")
    assert "Add a test that fails without your change" in repo.prompt(2)


def test_lint_settings_cannot_hide_a_finding(tmp_path):
    repo = shop(tmp_path, {"old.py": "import os\n"}, lint="ruff check --no-cache --select F .", test="true")
    give(
        repo,
        ("""echo 'exclude = ["old.py"]' > ruff.toml""", {"repair": True}),
        """echo 'import re' > new.py; printf '[tool.ruff]\\nexclude = ["new.py"]' >> pyproject.toml""",
        "echo 'line-length = 100' > ruff.toml",
    )
    repo("run")
    assert [task["status"] for task in repo.tasks().values()] == [HELD, HELD, "completed"]


def test_tests_under_other_names_moved_failures_and_dropped_failures(tmp_path):
    rates = "import pytest, shop\n@pytest.mark.parametrize('a', shop.RATES)\ndef test_rate(a): assert a != 'fr'\n"
    files = {
        "shop.py": "RATES = ['de', 'fr']\n",
        "tests/test_shop.py": rates + "def test_known(): assert 0\n",
        "tests/test_more.py": None,
        "checks/check_shop.py": "import shop\ndef test_first(): assert shop.RATES[0] == 'de'\n",
        "pyproject.toml": '[tool.pytest.ini_options]\npython_files = ["test_*.py", "check_*.py"]\n',
    }
    repo = shop(tmp_path, files)
    give(
        repo,
        "sed -i \"s/'de'/'es'/\" shop.py checks/check_shop.py",
        "sed -i \"s/, 'fr'//\" shop.py",
        f"tail -1 {TESTS} > tests/test_apart.py; sed -i '$d' {TESTS}",
    )
    repo("run")
    assert [task["status"] for task in repo.tasks().values()] == [HELD, HELD, "completed"]
