"""A Go test whose checks lie in a helper notices a break, whatever words the helper prints."""

from nightcrew.judge.proof.failures import is_an_assertion


def test_what_a_go_test_reports_is_an_assertion_unless_it_panics():
    assert is_an_assertion("common_test.go:14: On zero, wanted '0 B', but got ''")
    assert not is_an_assertion("lib_test.go:9: starting\npanic: runtime error: integer divide by zero")
