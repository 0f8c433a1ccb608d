"""Which breaks are made in new code, and in what order."""

import ast
import sysconfig
from dataclasses import replace
from pathlib import Path
from textwrap import dedent

import pytest

from nightcrew.judge.proof.choosing import MOST_BREAKS, breaks_in, choose_breaks
from nightcrew.judge.proof.stubs import is_stub
from nightcrew.judge.source import CodeFile


def code(path, text, added=None):
    text = dedent(text)
    return CodeFile.of(path, text.encode(), added or range(1, text.count("\n") + 2))


def broken_lines(*files, named=()):
    return [found.result("unnoticed").after for found in choose_breaks(list(files), named)]


@pytest.mark.parametrize(
    ("path", "sound", "broken"),
    [
        ("a.py", "x = a*b", "x = a+b"),
        ("a.py", "x = a<=b", "x = a>b"),
        ("a.py", "x = a==-b", "x = a!=-b"),
        ("a.py", "x = a is not None", "x = a is None"),
        ("a.py", "x = a in b", "x = a not in b"),
        ("a.py", "x = a or b", "x = a and b"),
        ("a.py", "if ready(a): go()", "if not (ready(a)): go()"),
        ("a.py", "x = [a for a in b if a.ok]", "x = [a for a in b if not (a.ok)]"),
        ("a.py", "def f(a): return a.strip()", "def f(a): return None"),
        ("a.py", "def f(a): return True", "def f(a): return False"),
        ("a.py", "deck.sort()", "pass"),
        ("a.py", "name = name.strip()", "pass"),
        ("a.py", "SIZE = 1_000", "SIZE = 1001"),
        ("a.py", 'NAME = "tea %s\\n"', 'NAME = "broken %s\\n"'),
        ("a.py", 'NAME = ""', 'NAME = "broken"'),
        ("a.js", "x = a === b;", "x = a !== b;"),
        ("a.js", "if (a.ok) go();", "if (!(a.ok)) go();"),
        ("a.js", "const f = (a) => a.trim();", "const f = (a) => undefined;"),
        ("a.mts", "const x: Array<number> = !a;", "const x: Array<number> = a;"),
        ("a.go", "func f(a *T) bool { if a.ok { g() } }", "func f(a *T) bool { if !(a.ok) { g() } }"),
        ("a.go", "func f(a T) int { return g(a) }", "func f(a T) int { return map[bool]int{false: g(a)}[true] }"),
        ("a.rs", "fn f(a: &str) -> usize { a.len() }", "fn f(a: &str) -> usize { Default::default() }"),
        ("a.rs", "const A: u8 = 2u8;", "const A: u8 = 3u8;"),
        ("a.dart", "int f(int a) => a ~/ b;", "int f(int a) => a * b;"),
        ("a.dart", "String f(String a) => a.trim();", 'String f(String a) => "";'),
        ("A.java", "boolean f(A a) { return a.ok(); }", "boolean f(A a) { return !(a.ok()); }"),
        ("a.c", "int x = a >> b;", "int x = a << b;"),
        ("a.rb", "x = a - b", "x = a + b"),
        ("a.sh", "echo $(( $1 * $2 ))", "echo $(( $1 + $2 ))"),
    ],
)
def test_the_first_break_of_a_line(path, sound, broken):
    assert broken_lines(code(path, sound))[0] == broken


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "# 1 + 1\ndef f(a, *b, **c) -> int:\n    '''Return 1 + 1.'''\n    pass\n"),
        ("a.py", "def f(a):\n    raise NotImplementedError('later')\n"),
        ("a.py", "from a import *\n__all__ = [\n    'f',\n]\n__version__ = '1.2'\n"),
        ("a.py", "if __name__ == '__main__':\n    main()\n"),
        ("a.py", "for a in b:\n    log.debug('at %s', a)\n"),
        ("a.py", "x = row['name']\n"),
        (
            "a.js",
            "'use strict';\nconst a = require('a');\nexports.f = () => { throw new Error('Not implemented'); };\n",
        ),
        ("a.ts", "import { a } from './a';\ntype Size = 1 | 2;\nlet b: Map<string, Array<Size>>;\n"),
        ("a.go", 'package a\n\nimport (\n\t"fmt"\n)\n\nfunc f(a *T, b []*T) {}\n'),
    ],
)
def test_what_has_no_behaviour_is_not_broken(path, text):
    assert broken_lines(code(path, text)) == []


@pytest.mark.parametrize("path", ["a.txt", "a.md", "a.json", "a.yaml", "go.mod", "a.css", "LICENSE"])
def test_prose_and_data_are_not_code(path):
    assert code(path, "a = 1 + 1") is None


def test_a_script_is_known_by_its_first_line():
    assert broken_lines(code("bin/tool", "#!/usr/bin/env python3\nx = a + b\n")) == ["x = a - b"]


def test_only_added_lines_are_broken():
    assert broken_lines(code("a.py", "x = a + b\ny = a * b\n", added=[2])) == ["y = a + b"]


def test_logic_comes_before_constants_and_a_constant_has_the_last_place():
    text = "SIZE = 52\n" + "".join(f"x{number} = a + b\n" for number in range(9))
    lines = broken_lines(code("a.py", text))
    assert len(lines) == MOST_BREAKS
    assert lines == ["x0 = a - b", "x1 = a - b", "x2 = a - b", "x3 = a - b", "SIZE = 53"]


def test_what_the_tests_name_is_broken_first():
    example = code("examples/mul.py", "def mul(a, b):\n    print(a - b)\n")
    other = code("other.py", "def div(a, b):\n    x = a / b\n")
    lib = code("lib.py", "def add(a, b):\n    x = a + b\ndef mul(a, b):\n    y = a * b\n")
    assert broken_lines(example, other, lib, named={"lib", "mul"})[:3] == ["y = a + b", "x = a - b", "x = a * b"]


def test_what_is_new_in_a_line_is_broken_before_what_was_there():
    edited = replace(code("a.py", "x = first + second + 53\n"), replaced={1: "x=first+second+52"})
    assert broken_lines(edited)[:2] == ["x = first + second - 53", "x = first + second + 54"]


def test_a_break_that_may_hang_comes_last_among_the_logic():
    text = "def f(n):\n    while n > low:\n        n -= step\n    return n\n"
    assert broken_lines(code("a.py", text))[0] == "return None"


def test_a_break_changes_no_other_byte():
    content = b"\xef\xbb\xbf# caf\xe9\r\nx = a + b\r\ny = c"
    [found] = choose_breaks([CodeFile.of("a.py", content, [2])], ())
    assert found.broken_file(quoting=False) == content.replace(b"+", b"-")
    assert found.broken_file(quoting=True) == content.replace(b"a + b", b"a - b  # x = a + b")
    assert found.respaced_file() == content.replace(b"x = a + b", b"x  =  a  +  b  # x = a + b")


def test_every_break_in_a_real_python_module_still_parses():
    path = Path(sysconfig.get_path("stdlib")) / "textwrap.py"
    breaks = list(breaks_in(code(path.name, path.read_text("utf-8"))))
    assert len(breaks) > 100
    for found in breaks:
        ast.parse(found.broken_file(quoting=False))


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.py", "def f(a):\n    '''Later.'''\n    pass\n", True),
        ("a.py", "class A:\n    def f(self):\n        raise NotImplementedError\n", True),
        ("a.js", "function f(a) {\n}\nmodule.exports = { f };\n", True),
        ("a.js", "exports.f = () => {};\n", True),
        ("a.py", "def f(a):\n    yield from g(a)\n", False),
        ("a.py", "import os\n", False),
    ],
)
def test_a_stub_is_known(path, text, expected):
    assert is_stub([code(path, text)]) is expected
