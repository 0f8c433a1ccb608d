"""A failed test's message starts with its exception, and is short, plain and masked, whichever runner wrote it."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.sax.saxutils import escape

import pytest

from nightcrew.judge.reports.random_names import RandomNames
from nightcrew.judge.reports.read import read_report
from nightcrew.judge.reports.report import Case, Report
from nightcrew.model.secrets import Secrets
from support.fixtures import FIXTURES

FOLDER = Path("/ci/shop")
RECORDED = {
    "pytest.xml": [
        "ModuleNotFoundError: No module named 'no_such_module'\n  at test_broken.py:1: import no_such_module",
        "AssertionError: assert 2 == 3\n +  where 2 = round(2.5)",
    ],
    "node.xml": ["test failed", "Error: not rounded\n  at TestContext.<anonymous> (cart.test.js:5:32)"],
    "vitest.xml": ["Error: cannot load\n  ❯ broken.test.js:1:7", "Error: not rounded\n  ❯ cart.test.js:4:32"],
    "jest.json": ["Error: not rounded\n  at Object.<anonymous> (cart.test.js:4:32)", "cannot load"],
    "jest-junit.xml": ["Error: not rounded"],
    "go.jsonl": [
        "cart_test.go:6: not rounded",
        "broken/broken_test.go:3:17: undefined: undefinedName\nFAIL\tshop/broken [build failed]",
    ],
    "gotestsum.xml": ["exit status 1", "not rounded"],
    "cargo.txt": ["not rounded\ntest cart::quoted ... ok\n  at src/lib.rs:10:65"],
    "dart.jsonl": [
        "Failed to load \"test/broken_test.dart\": Undefined name 'price'.",
        "Expected: <3>\n  Actual: <2>\n  test/cart_test.dart 9:24  main.<fn>.<fn>",
    ],
    "flutter.jsonl": ["Found no widget with the text 3.00"],
}


def messages(report):
    return [case.message for case in report.cases.values() if case.message]


def junit(*failures):
    cases = (f'<testcase name="t{n}"><failure>{escape(text)}</failure></testcase>' for n, text in enumerate(failures))
    return f"<testsuite>{''.join(cases)}</testsuite>"


def really_run(folder, files, command):
    """Run a real test runner, and return the message of each failed test by its name."""
    for name, text in files.items():
        (folder / name).write_text(text)
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    subprocess.run(f"{command} > log 2>&1", shell=True, cwd=folder, env=env)
    report = read_report(folder / "report", folder, log=folder / "log")
    return {case.name: case.message for case in report.cases.values()}


@pytest.mark.parametrize("name", RECORDED)
def test_each_failed_test_has_its_message_and_no_other_test_has_one(name):
    assert messages(read_report(FIXTURES / "reports" / name, FOLDER)) == RECORDED[name]


def test_pytest_s_messages_have_no_colours_and_only_the_project_s_frames(tmp_path):
    files = {
        "shop.py": "import json\ndef load():\n    return json.loads('{')\ndef deep(n):\n    return deep(n + 1)\n",
        "test_a.py": "import pytest, shop\n"
        "def test_load():\n    shop.load()\n"
        "def test_deep():\n    shop.deep(0)\n"
        "def test_dict():\n    assert {'a': 1} == {'a': 2}\n"
        "@pytest.fixture\ndef db():\n    raise ValueError('no db')\n"
        "def test_db(db): ...\n"
        "def test_unknown(nothing): ...\n",
        "test_name.py": "from shop import mul\n",
        "test_syntax.py": "def (:\n",
    }
    pytest_command = f"{sys.executable} -m pytest --color=yes --continue-on-collection-errors --junitxml=report"

    found = really_run(tmp_path, files, pytest_command)

    assert found["test_load"].startswith("json.decoder.JSONDecodeError: ")
    assert found["test_load"].split("\n")[1:] == [
        "  at shop.py:3: return json.loads('{')",
        "  at test_a.py:3: shop.load()",
    ]
    assert found["test_deep"].count("deep(n + 1)") == 1
    assert "{'a': 1} != {'a': 2}" in found["test_dict"]
    assert found["test_db"].startswith("ValueError: no db\n")
    assert found["test_unknown"].startswith("fixture 'nothing' not found")
    assert found["test_name"].startswith("ImportError: cannot import name 'mul' from 'shop' (shop.py)\n")
    assert found["test_syntax"].startswith("SyntaxError: ")


@pytest.mark.slow
def test_node_s_output_says_why_a_file_did_not_load(tmp_path):
    files = {
        "shop.mjs": "export const total = 3;\n",
        "a.test.mjs": 'import { mul } from "./shop.mjs";\n',
        "b.test.js": 'require("./gone.js");\n',
        "c.test.js": 'require("node:test")("calls", () => ({}).mul(1));\n',
    }
    reporters = "--test-reporter=spec --test-reporter-destination=stdout --test-reporter=junit"

    found = really_run(tmp_path, files, f"node --test {reporters} --test-reporter-destination=report")

    assert found["a.test.mjs"].startswith("SyntaxError: The requested module './shop.mjs' does not provide an export")
    assert found["b.test.js"].startswith("Error: Cannot find module './gone.js'")
    assert found["calls"].startswith("TypeError")
    assert "node:internal" not in "".join(found.values())


def test_a_go_panic_comes_first_without_the_runner_s_frames(saved):
    output = (
        "=== RUN   TestTax\n    tax_test.go:4: so far\n--- FAIL: TestTax (0.00s)\npanic: no rate [recovered]\n\n"
        "goroutine 7 [running]:\ntesting.tRunner.func1()\n\t/go/src/testing/testing.go:1974 +0x232\n"
        "shop.Tax(...)\n\t/ci/shop/tax.go:3\n"
    )
    events = [{"Action": "output", "Test": "TestTax", "Output": output}, {"Action": "fail"}]
    text = "\n".join(json.dumps({"Package": "shop", **event}) for event in events)

    assert messages(read_report(saved(text), FOLDER)) == [
        "panic: no rate [recovered]\ntax_test.go:4: so far\n  at tax.go:3"
    ]


def test_a_secret_is_masked_though_the_report_escapes_it_and_the_line_is_cut_there(saved):
    secret = "p<ss&word-of-the-shop"
    report = read_report(saved(junit("x" * 290 + secret + "y" * 50)), FOLDER, Secrets([secret]))

    assert messages(report) == ["x" * 290 + "***yyyyyy…"]


def test_ten_thousand_long_messages_take_little_room_and_each_keeps_its_first_line(saved):
    detail = "\n".join(f"line {number} of the detail" for number in range(80))
    found = messages(read_report(saved(junit(*(f"Error: {n}\n{detail}" for n in range(10_000)))), FOLDER))

    assert found[0].endswith("[… the rest is cut]")
    assert found[-1] == "Error: 9999"
    assert sum(map(len, found)) < 1_300_000


def test_a_test_with_a_random_name_keeps_its_message():
    first, second = (Report.of([Case(f"at {n}", "t", "failed", "Error: no")], "/clone") for n in (1234, 5678))

    assert messages(RandomNames.between(first, second).steadied(second)) == ["Error: no"]
