"""What a runner's plain output tells, where there is no report."""

import pytest

from nightcrew.judge.reports.console import failing_tests, passes, says_no_tests, stopped_early
from support.fixtures import FIXTURES


def output_of(runner):
    return (FIXTURES / f"reports/{runner}.txt").read_text("utf-8")


@pytest.mark.parametrize(
    ("runner", "names"),
    [
        ("pytest", ["test_cart.py::test_rounds", "test_broken.py"]),
        ("node", ["/ci/shop/broken.test.js", "rounds", "cart"]),
        ("jest", ["cart › rounds", "Test suite failed to run"]),
        ("vitest", ["broken.test.js [ broken.test.js ]", "cart.test.js > cart > rounds"]),
        ("go", ["TestRounds"]),
        ("cargo", ["cart::rounds"]),
    ],
)
def test_failing_tests_are_named_from_a_runner_s_whole_output(runner, names):
    assert failing_tests(output_of(runner)) == names


@pytest.mark.parametrize(
    ("runner", "count"), [("pytest", 2), ("node", 1), ("jest", 1), ("vitest", 1), ("cargo", 3), ("go", None)]
)
def test_passes_are_counted_from_a_runner_s_whole_output(runner, count):
    assert passes(output_of(runner)) == count


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("FAILED tests/test_a.py::test_b[x y] - assert 1 == 2", ["tests/test_a.py::test_b[x y]"]),
        ("FAIL: test_b (tests.A.test_b)", ["tests.A.test_b"]),
        ("    --- FAIL: TestAdd/zero (0.00s)", ["TestAdd/zero"]),
        ("test cart::adds ... FAILED", ["cart::adds"]),
        ("not ok 3 - adds up\nnot ok 4 - later # TODO", ["adds up"]),
        ("00:01 +2 ~1 -1: test/a_test.dart: cart adds [E]", ["test/a_test.dart: cart adds"]),
        ("FAIL src/a.test.js\n  ● Console\n  ● cart adds", ["cart adds"]),
        (" FAIL  src/a.test.ts > cart > adds", ["src/a.test.ts > cart > adds"]),
        ("3 passed", []),
    ],
)
def test_failing_tests_are_named_from_plain_output(line, names):
    assert failing_tests(f"start\n{line}\nend") == names


@pytest.mark.parametrize(
    ("output", "count"),
    [
        ("==== 1 failed, 12 passed, 2 skipped in 0.31s ====", 12),
        ("==== 3 skipped in 0.31s ====", 0),
        ("Ran 5 tests in 0.1s\n\nFAILED (failures=1, skipped=2)", 2),
        ("Tests:       1 failed, 7 passed, 8 total", 7),
        ("test result: ok. 2 passed; 0 failed\ntest result: ok. 3 passed; 0 failed", 5),
        ("00:01 +4 ~1: All tests passed!", 4),
        ("all fine", None),
    ],
)
def test_passes_are_counted_from_plain_output(output, count):
    assert passes(output) == count


def test_the_exit_code_and_the_words_together_say_that_there_are_no_tests():
    assert says_no_tests(5, "no tests ran in 0.01s")


def test_the_words_alone_do_not_say_that_there_are_no_tests():
    assert not says_no_tests(1, "no tests ran in 0.01s")


def test_the_exit_code_alone_does_not_say_that_there_are_no_tests():
    assert not says_no_tests(5, "make: *** Error 5")


def test_one_package_without_tests_does_not_speak_for_the_others():
    assert not says_no_tests(0, "?   \tshop/cmd\t[no test files]\nok  \tshop/cart\t0.01s")


def test_pytest_says_when_it_stopped_early():
    assert stopped_early("!!!!!!!! stopping after 1 failures !!!!!!!!")
    assert not stopped_early(output_of("pytest"))
