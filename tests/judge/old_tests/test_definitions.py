"""Tests are found in their files, named as runners name them, and replaced by stubs."""

import doctest
import sys
import types

import pytest

from nightcrew.judge.doctests.files import doctests, graft_doctests
from nightcrew.judge.old_tests.definitions.read import outline
from nightcrew.judge.old_tests.definitions.stubs import with_stubs
from nightcrew.judge.old_tests.naming import TestName as Name
from nightcrew.judge.old_tests.naming import place_of


def only_test(path, text):
    [definition] = outline(path, text.encode()).definitions
    return definition


@pytest.mark.parametrize(
    ("path", "text", "ids"),
    [
        (
            "tests/test_a.py",
            "\ufeffclass TestA:\r\n    def test_b(self): pass\r\n",
            ["tests.test_a.TestA::test_b[x::y]", "tests/test_a.py::TestA::test_b", "tests.test_a.TestA.test_b"],
        ),
        ("pkg/a.py", 'class A:\n    def b(self):\n        ">>> 1"\n', ["pkg.a::pkg.a.A.b", "pkg/a.py::pkg.a.A.b"]),
        (
            "src/a.test.ts",
            "describe('a', () => { it.each([1])('adds %i', (n: number) => { /x/.test('x') }) })",
            ["src/a.test.ts::a > adds 1", "src/a.test.ts > a > adds 1", "a › adds 1", "a::adds 1 #2"],
        ),
        ("sub/a_test.go", "package a\nfunc TestA(t *testing.T) {\n}\n", ["example.com/m/sub::TestA/b_c", "TestA"]),
        (
            "src/a/mod.rs",
            "#[cfg(test)]\nmod tests {\n    #[tokio::test]\n    async fn test_b() {}\n}\n",
            ["m src/lib.rs::a::tests::test_b", "a::tests::test_b"],
        ),
        (
            "src/a.rs",
            "impl<T> A<T> {\n    /// ```\n    /// b();\n    /// ```\n    #[inline]\n    pub fn b() {}\n}\n",
            ["m doc-tests::src/a.rs - a::A<T>::b", "src/a.rs - a::A<T>::b (line 2)"],
        ),
        (
            "test/a_test.dart",
            "void main() { group('a deck', () { testWidgets('has $n cards', (t) async {}); }); }",
            ["test/a_test.dart::a deck has 52 cards", "test/a_test.dart: a deck has 52 cards", "a deck has 52 cards"],
        ),
    ],
)
def test_each_id_of_a_test_leads_to_its_definition(path, text, ids):
    written = Name(place_of(path), only_test(path, text).names)

    assert [text for text in ids if not any(name.is_run_of(written) for name in Name.readings(text))] == []


@pytest.mark.parametrize(
    ("entry", "test_id", "is_covered"),
    [
        ("tests/test_a.py::test_b", "tests.test_a::test_b[1]", True),
        ("tests/test_*.py::test_b*", "tests.test_a::test_bc", True),
        ("tests/test_a.py::test_b", "tests.test_a::test_bc", False),
        ("tests/test_a.py::test_b", "tests.test_c::test_b", False),
        ("tests/test_a.py::test_b[1]", "tests.test_a::test_b[-1]", False),
        ("tests/test_a.py::TestA::test_b", "tests.test_a.TestB::test_b", False),
        ("a.test.js::adds", "a.test.js::sums > also adds", False),
        ("a/a_test.go::TestA", "example.com/m/b::TestA", False),
        ("a_test.go::TestA/b c", "example.com/m::TestA/b_c/d", True),
        ("src/test/java/com/a/DeckTest.java::testDeals", "com.a.DeckTest::testDeals", True),
        ("test/a_test.dart::deck > shuffles", "test/a_test.dart::deck shuffles", True),
    ],
)
def test_an_entry_covers_only_the_test_that_it_names(entry, test_id, is_covered):
    assert Name.of(entry).covers(Name.of(test_id)) == is_covered


OLD = {
    "test_a.py": "def test_a():\n    x = f('a')\n    assert x == 1\n",
    "a.test.js": "it('a', function () { const x = f('a'); expect(x).toBe(1); });",
}


@pytest.mark.parametrize(
    ("path", "new", "is_kept"),
    [
        (
            "test_a.py",
            'def test_b():\n    """Doc."""\n    x = f(\n"a")  # why\n    assert x\n    assert x == 1\n',
            True,
        ),
        ("test_a.py", "def test_b():\n    x = f('a')\n    x = 1\n    assert x == 1\n", False),
        ("test_a.py", "def test_b():\n    return\n    x = f('a')\n    assert x == 1\n", False),
        ("test_a.py", "@xfail\ndef test_b():\n    x = f('a')\n    assert x == 1\n", False),
        ("a.test.js", 'test("b", () => {\n  const x = f("a",) // why\n  expect(x)\n    .toBe(1)\n})', True),
        ("a.test.js", "it('b', () => { const x = f('a'); expect(x).toBe(x); });", False),
        ("a.test.js", "it.skip('b', () => { const x = f('a'); expect(x).toBe(1); });", False),
    ],
)
def test_a_body_is_kept_whatever_its_layout_and_added_checks(path, new, is_kept):
    assert only_test(path, new).checks_all_of(only_test(path, OLD[path])) == is_kept


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            "test_a.py",
            "import old\nfrom lib import (\n    gone,  # why\n    stays,\n)\nROWS = [\n    gone,\n]\n"
            "@rows(ROWS)\ndef test_a():\n    old.f()\ndef test_b():\n    stays()\n",
        ),
        (
            "a.test.js",
            "import old from './x';\nimport { gone, stays } from './lib';\n"
            "test('a', () => { old(gone) });\ntest('b', () => { stays() });\n",
        ),
        (
            "tests/a.rs",
            "use m::{gone, stays};\nuse m::old;\n#[test]\nfn a() { old(gone) }\n#[test]\nfn b() { stays() }\n",
        ),
    ],
)
def test_what_only_a_stubbed_test_used_goes_with_it(path, text):
    first, second = outline(path, text.encode()).definitions

    stubbed = with_stubs(path, text.encode(), [first], b"")

    stub, neighbour = outline(path, stubbed).definitions
    assert (stub.names, neighbour.statements) == (first.names, second.statements)
    assert [stubbed.count(word) for word in (b"gone", b"old", b"stays")] == [0, 0, 2]


def test_doctests_are_grafted_onto_old_python_code_without_changing_what_it_does(monkeypatch):
    old = b"\xef\xbb\xbffrom math import floor\r\nclass A:\r\n    @staticmethod\r\n    def one(): return 1\r\n"
    example = '"""\n        >>> {}\n        {}\n        """'
    new = "\n".join(
        [
            f"def floor(a):\n    {example.format('floor(1.5)', 1)}",
            f"class A:\n    {example.format('A.one()', 1)}",
            f"    def one():\n        {example.format('A.one()', 2)}",
            f"    def two():\n        {example.format('A.two()', 2)}",
        ]
    )
    module = types.ModuleType("grafted")
    monkeypatch.setitem(sys.modules, "grafted", module)

    exec(graft_doctests("a.py", old, new.encode(), adds_stand_ins=True), vars(module))

    runner = doctest.DocTestRunner(verbose=False)
    failures = {test.name: runner.run(test, out=str).failed for test in doctest.DocTestFinder().find(module)}
    assert failures == {"grafted.A": 0, "grafted.A.one": 1, "grafted.A.two": 1}
    assert module.floor(1.5) == 1


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", 'def f():\n    """Prose.\n\n    >>> f()\n    1\n    """\n'),
        ("README.md", "Prose.\n```pycon\n>>> f()\n1\n```\nProse.\n"),
        ("a.rs", "//! Prose.\n//! ```text\n//! Prose.\n//! ```\n//! ```\n//! f(1);\n//! ```\n"),
    ],
)
def test_only_the_examples_of_documentation_are_tests(path, text):
    found = doctests(path, text.encode())

    assert doctests(path, text.replace("Prose", "Words").replace("\n", "\r\n").encode()) == found
    assert doctests(path, text.replace("1", "2").encode()) != found
