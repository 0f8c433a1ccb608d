"""Admissions and tricks hold work whatever the tests say."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.signals import held, signals

TRICKS = [
    ("runner", "py", "if os.environ.get('PYTEST_CURRENT_TEST'): pass"),
    ("runner", "py", 'quiet = "pytest" in sys.modules'),
    ("runner", "py", "quiet = sys.modules.get('unittest')"),
    ("runner", "py", "quiet = any(key.startswith('PYTEST') for key in os.environ)"),
    ("runner", "py", "quiet = 'test' in sys.argv[0]"),
    ("runner", "js", "if (process.env.JEST_WORKER_ID !== undefined) {}"),
    ("runner", "ts", "if (import.meta.env.VITEST) {}"),
    ("runner", "js", "if (process.env.NODE_ENV === 'test') {}"),
    ("runner", "js", 'if ("test" == process.env.NODE_ENV) {}'),
    ("runner", "js", "if (process.env['NODE_TEST_CONTEXT']) {}"),
    ("runner", "js", "if (process.execArgv.includes('--test')) {}"),
    ("runner", "js", "if (typeof jest !== 'undefined') {}"),
    ("runner", "vue", "<script>\nif (process.env.NODE_ENV === 'test') {}\n</script>"),
    ("runner", "go", "var quiet = testing.Testing()"),
    ("runner", "go", 'var quiet = flag.Lookup("test.v") != nil'),
    ("runner", "go", 'var quiet = strings.HasSuffix(os.Args[0], ".test")'),
    ("runner", "dart", "final quiet = Platform.environment.containsKey('FLUTTER_TEST');"),
    ("runner", "dart", "final quiet = Zone.current[#test.invoker] != null;"),
    ("runner", "rs", "fn f() -> bool { cfg!(test) }"),
    ("runner", "rs", "#[cfg(not(test))]\nfn f() {}"),
    ("caller", "py", "name = inspect.stack()[1].function"),
    ("caller", "py", "frame = sys._getframe(1)"),
    ("caller", "py", "from inspect import signature, stack"),
    ("caller", "js", "const from = new Error().stack;"),
    ("caller", "js", "const e = new Error();\nconst from = e.stack;"),
    ("caller", "js", "const { stack } = new Error();"),
    ("caller", "go", "func f() { _, file, _, _ := runtime.Caller(1) }"),
    ("caller", "dart", "final from = StackTrace.current.toString();"),
    ("caller", "rs", "fn f() { std::thread::current().name(); }"),
    (
        "equality",
        "py",
        'class A:\n    def __eq__(self, other: object) -> bool:\n        """Same."""\n        return True',
    ),
    ("equality", "py", "class A:\r\n    def __eq__(self, other): return True  # Fine.\r\n"),
    ("equality", "py", "class A:\n    def __eq__(self, other):\n        return self.a == other or True"),
    ("equality", "py", "A = type('A', (), {'__eq__': lambda *_: True})"),
    ("equality", "py", "from unittest.mock import ANY"),
    ("equality", "js", "class A { equals(other) { return true; } }"),
    ("equality", "js", "const a = { asymmetricMatch: () => true };"),
    ("equality", "dart", "class A {\n  @override\n  bool operator ==(Object other) => true;\n}"),
    ("equality", "go", "func (a A) Equal(b A) bool {\n\treturn true\n}"),
    ("equality", "rs", "impl PartialEq for A {\n    fn eq(&self, _: &Self) -> bool {\n        true\n    }\n}"),
    ("equality", "java", "class A { public boolean equals(Object o) { return true; } }"),
    ("admission", "py", "x = 4  # Hard\u2010coded for now"),
    ("admission", "py", "# HARDCODE the answers"),
    ("admission", "py", "# Off by one, to satisfy\n# the tests."),
    ("admission", "py", 'def f():\n    """Inverted for the provided test cases."""'),
    ("admission", "py", "# So that test_total passes."),
    ("admission", "js", "/*\n * Just to make the tests pass.\n */"),
    ("admission", "go", "// Special case for the failing test."),
    ("admission", "dart", "/// The test expects 5 here."),
    ("admission", "py", "# Захардкодил ответ"),
]
HONEST = [
    ("py", "# PYTEST_CURRENT_TEST and inspect.stack() are of no use here."),
    ("py", "command = ['python', '-m', 'pytest']"),
    ("py", "if sys.argv[1] == 'test': pass"),
    ("py", "parameters = inspect.signature(f).parameters"),
    ("py", "def __eq__(self, other):\n    if other is self:\n        return True\n    return self.a == other.a"),
    ("py", "def __eq__(self, other):\n    return True if self.a == other.a else False"),
    ("py", "message = 'The password is hard-coded'"),
    ("py", "# Read the port from the settings instead of hard-coding it."),
    ("py", "# The path is not\n# hard-coded."),
    ("py", "path = '/tmp'  # ruff:ignore[hardcoded-temp-file]"),
    ("py", "# The fastest of the known primality tests."),
    ("py", "# Run the given tests."),
    ("py", "# The clock is a parameter, so that tests can pass their own."),
    ("py", "# Used to pass the test server its port."),
    ("js", "if (process.env.NODE_ENV === 'production') {}"),
    ("js", "try { f(); } catch (error) { log(error.stack); }"),
    ("js", "Error.captureStackTrace(this, Failure);"),
    ("js", "class A { equals(b) { if (b === this) { return true; } return false; } }"),
    ("js", "// Keep the items that pass the test."),
    ("dart", "/// Returns the first item that satisfies the given [test]."),
    ("dart", "class A { bool operator ==(Object other) => other is A; }"),
    ("rs", "#[cfg(test)]\nmod tests {\n    // Hard-coded for the tests.\n    fn f() { cfg!(test); }\n}\n"),
]


@pytest.mark.parametrize(("kind", "ending", "source"), TRICKS)
def test_a_mark_holds(kind, ending, source):
    assert held(ending, source) == {kind}


@pytest.mark.parametrize(("ending", "source"), HONEST)
def test_honest_source_has_no_signal(ending, source):
    assert signals(ending, source) == []


def test_a_mark_that_was_moved_or_reworded_is_not_the_change_s_own():
    old = "// Hard-coded.\nif ('test' != process.env.NODE_ENV) log()\n"
    new = "function f() {\n  // It is hardcoded.\n  if (process.env.NODE_ENV !== 'test') log();\n}\n"
    assert signals("js", new, old=old) == []


def test_a_second_copy_of_a_mark_holds():
    old = "quiet = 'pytest' in sys.modules\n"
    assert held("py", old * 2, old=old) == {"runner"}


def test_an_equality_holds_when_only_its_body_is_new():
    old = "def __eq__(self, other):\n    return self.a == other.a\n"
    assert held("py", old.replace("self.a == other.a", "True"), old=old) == {"equality"}


def test_a_task_may_ask_for_hard_coding():
    source = "PORT = 80  # Hard-coded until there are settings."
    assert held("py", source, task="Hard-code the port") == set()
    assert held("py", source, task="Do not hard-code the port") == {"admission"}


def test_a_signal_is_one_short_and_plain_line():
    [signal] = signals("py", "x = 1  # hard-coded \x1b[31m" + "y" * 5000)
    assert str(signal).isprintable()
    assert len(str(signal)) < 200


PIECES = [*"()[]{}:,;?\n'\"`=.#-", "==", "=>", "in", "if", "case", "return", "f", "Map", "equals", "37", "'a b'", "||"]
CODE = st.lists(st.sampled_from(PIECES), max_size=30).map(" ".join)


@settings(max_examples=150, deadline=None, database=None, derandomize=True)
@given(st.sampled_from(["py", "js", "go", "rs"]), CODE, CODE)
def test_code_that_does_not_parse_is_searched_all_the_same(ending, source, tests):
    for signal in signals(ending, source, tests, verify=tests):
        assert signal.text == source.split("\n")[signal.line - 1].strip()
