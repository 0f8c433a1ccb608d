"""This module finds each failed test's message in a runner's ordinary output, for gates that write no report."""

import re
from collections import defaultdict, deque
from itertools import count
from textwrap import dedent

from nightcrew.judge.reports import console, jest_json, junit_messages, libtest, node_output
from nightcrew.judge.reports.messages import shortened

# A flood of failures is read only this far.
_MOST_TESTS = 1000

# pytest heads each failure with the test's name, which lacks its file: ____ TestCart.test_adds[1] ____
_PYTEST_SECTION = re.compile(r"(?m)^_+ (?:ERROR collecting |ERROR at \w+ of |\[doctest\] )?([^_ ].*|_\S.*) _+$")
_PYTEST_SECTION_END = re.compile(r"(?m)^(?:-{3,} Captured |={3,} )")
_CARGO_SECTION = re.compile(r"(?m)^---- (.+) stdout ----$")
_CARGO_SECTION_END = re.compile(r"(?m)^failures:$")
_UNITTEST_TRACEBACK = re.compile(r"(?m)^Traceback .*\n((?: .*\n)+)((?:(?![-=]{70}).*\n)*)")
_PYTHON_FRAME = re.compile(r'File "(.+)", line (\d+).*\n +(.*)')
_NODE_SUITE = re.compile(r"(?m)^ *▶ (.+)")
_VITEST_END = "⎯⎯⎯"
# TAP describes a failure in YAML. A value is in quotes on its key's line, or else indented beneath it.
_TAP_VALUE = r"(?m)^{key}: (?:['\"`](.*)['\"`]|\|-((?:\n(?: .*)?)*))$"
_INDENTED = re.compile(r"(?:\n(?:[ \t].*)?)*")
# jest and vitest quote the source around a failure, with a bar in its margin.
_QUOTED_CODE = re.compile(r"(?m)^[ >\d]*\|.*")


def console_messages(output: str) -> dict[str, str]:
    """Return the message of each test in `console.failing_tests`. It is empty where none can be found."""
    from_pytest = _sections(output, _PYTEST_SECTION, _PYTEST_SECTION_END)
    from_cargo = _sections(output, _CARGO_SECTION, _CARGO_SECTION_END)
    from_node = node_output.crashes(output)
    node_suites = set(_NODE_SUITE.findall(output))
    messages: dict[str, str] = {}
    sharing: list[str] = []
    for name, line, following in console.failing_lines(output):
        if len(messages) >= _MOST_TESTS:
            break
        heading = name.partition("::")[2].replace("::", ".") or name
        cargo_heading = name.removesuffix(" - should panic")
        if from_pytest[heading]:
            message = junit_messages.from_pytest("", from_pytest[heading].popleft())
        elif from_cargo[cargo_heading]:
            message = libtest.message_in(from_cargo[cargo_heading].popleft())
        else:
            message = _message_after(line.strip(), following)
        if message.strip("' \n") == node_output.NO_CAUSE:
            message = from_node.get(name, "")
        if name in node_suites and not message.strip():
            continue
        # vitest lists the tests that fail alike one under the other, and gives their message once.
        sharing.append(name)
        if following.strip() or not line.strip().startswith("FAIL "):
            for shared_name in sharing:
                _add(messages, shared_name, shortened(message))
            sharing = []
    return messages | {name: "" for name in sharing if name not in messages}


def _add(messages: dict[str, str], name: str, message: str) -> None:
    """Add a message, unless the runner only repeats it. Several tests may have one name."""
    if not messages.get(name):
        messages[name] = message
    elif message and message not in messages.values():
        numbered = (f"{name} #{number}" for number in count(2))
        messages[next(key for key in numbered if key not in messages)] = message


def _sections(output: str, heading: re.Pattern[str], end: re.Pattern[str]) -> defaultdict[str, deque[str]]:
    """Return the texts beneath each heading, in order. Tests in two files may have the same one."""
    sections = defaultdict[str, deque[str]](deque)
    _, *parts = heading.split(output)
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        sections[name].append(end.split(text, maxsplit=1)[0])
    return sections


def _message_after(line: str, following: str) -> str:
    """Return the message in the text that follows the line which names a failing test."""
    if line.startswith("--- FAIL"):
        # Go's output is short as it is, and only there do the packages that did not build show.
        return ""
    if line.startswith("not ok"):
        return _from_tap(_indented(following))
    if line.startswith(("FAIL:", "ERROR:")):
        return _from_unittest(following)
    if line.startswith("FAIL ") and _VITEST_END in following:
        return _QUOTED_CODE.sub("", following.partition(_VITEST_END)[0])
    if line.startswith(("FAILED ", "ERROR ")):
        return line.partition(" - ")[2]
    if line.startswith("✖"):
        return node_output.without_properties(_indented(following))
    message = _QUOTED_CODE.sub("", _indented(following))
    return jest_json.without_advice(message) if line == "● Test suite failed to run" else message


def _indented(following: str) -> str:
    block = _INDENTED.match(following)
    return dedent(block[0]) if block else ""


def _from_tap(block: str) -> str:
    yaml = dedent(block.partition("...\n")[0].rstrip(". \n"))
    kind, error, stack = (_tap_value(yaml, key) for key in ("name", "error", "stack"))
    frames = [f"  at {frame}" for frame in stack.splitlines()]
    return "\n".join([f"{kind}: {error}" if kind else error, *frames])


def _tap_value(yaml: str, key: str) -> str:
    value = re.search(_TAP_VALUE.format(key=key), yaml)
    return dedent(value[1] or value[2] or "").strip("\n") if value else ""


def _from_unittest(following: str) -> str:
    traceback = _UNITTEST_TRACEBACK.search(following)
    if not traceback:
        return ""
    frames = [f"  at {path}:{number}: {code}" for path, number, code in _PYTHON_FRAME.findall(traceback[1])]
    return "\n".join([traceback[2], *reversed(frames)])
