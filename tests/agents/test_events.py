"""Each adapter turns its CLI's output into the common events, and tells whose fault a failure is."""

import json
import re
from datetime import UTC, datetime

import pytest

from nightcrew.agents.adapter import Complained, Failed, Finished, Reconnecting, Said, ToolEnded, ToolStarted, Used
from nightcrew.errors import Busy, NeedsPerson, QuotaSpent, TryLater
from support.agent_recordings import KEYS, RECORDINGS, adapter_of

# The kind of error that each kind of failure is, and a pattern for its message.
FAULTS = {
    "bad-key": (NeedsPerson, "Set a valid [A-Z]+_API_KEY"),
    "no-key": (NeedsPerson, "has no key"),
    "unknown-model": (NeedsPerson, "refused the model"),
    "unlisted-model": (NeedsPerson, "cannot use the model"),
    "quota": (QuotaSpent, "quota is spent"),
    "busy": (TryLater, "is busy"),
}
FAILURES = [recording for recording in RECORDINGS.values() if recording.case in FAULTS]
CLAUDE_401 = {"type": "system", "subtype": "api_retry", "attempt": 1, "error_status": 401, "error": "refused"}
CODEX_401 = {"type": "error", "message": "Reconnecting... 1/5 (unexpected status 401 Unauthorized)"}


def events_in(name, kind=object):
    recording = RECORDINGS[name]
    adapter = adapter_of(recording.cli)
    events = []
    for line in recording.stdout.splitlines():
        events += adapter.events(line)
    return [event for event in events if isinstance(event, kind)]


def events_of(cli, event, **options):
    return adapter_of(cli, **options).events(json.dumps(event))


def fault_in(recording):
    """Return the fault that the last failure names, or else the one that the exit code and the complaints show."""
    failures = events_in(str(recording), Failed)
    if failures and failures[-1].fault:
        return failures[-1].fault
    complaints = recording.stderr + "".join(failure.message for failure in failures)
    return adapter_of(recording.cli).fault(recording.exit_code, complaints, worked=False)


@pytest.mark.parametrize("cli", KEYS)
def test_a_success_gives_the_model_s_words_and_no_others(cli):
    assert set(events_in(f"{cli}/success", Said)) == {Said("Done.")}


@pytest.mark.parametrize("cli", KEYS)
def test_a_success_has_no_failure(cli):
    assert events_in(f"{cli}/success", Failed | Complained) == []


@pytest.mark.parametrize("cli", ["claude", "codex", "gemini", "cursor"])
def test_a_success_ends_in_a_final_event(cli):
    assert events_in(f"{cli}/success")[-1] == Finished(True)


@pytest.mark.parametrize(
    ("cli", "actions"),
    [
        ("claude", ["Write greeting.txt", "Bash wc -w greeting.txt"]),
        ("codex", ["file_change", "/bin/bash -lc 'wc -w greeting.txt'"]),
        ("gemini", ["write_file greeting.txt", "run_shell_command wc -w greeting.txt"]),
        ("opencode", ["write greeting.txt", "bash wc -w greeting.txt"]),
        ("cursor", ["edit greeting.txt", "shell wc -w greeting.txt"]),
    ],
)
def test_tool_calls_are_named(cli, actions):
    assert [event.action for event in events_in(f"{cli}/success", ToolStarted) if event.action] == actions


@pytest.mark.parametrize("cli", KEYS)
def test_every_tool_call_ends(cli):
    started = {event.call for event in events_in(f"{cli}/success", ToolStarted)}
    ended = {event.call for event in events_in(f"{cli}/success", ToolEnded)}

    assert started
    assert started <= ended


@pytest.mark.parametrize("cli", ["codex", "gemini", "opencode", "cursor"])
def test_the_reports_of_usage_add_up(cli):
    assert sum(used.tokens for used in events_in(f"{cli}/success", Used)) == 330


def test_claude_reports_each_message_and_then_the_whole_with_its_cost():
    assert events_in("claude/success", Used) == [
        Used(110, part="msg_call_0"),
        Used(110, part="msg_call_1"),
        Used(110, part="msg_call_2"),
        Used(330, pytest.approx(0.0018), whole=True),
    ]


def test_opencode_reports_each_step_with_its_cache_and_cost():
    tokens = {"input": 1, "output": 2, "reasoning": 4, "cache": {"read": 8, "write": 16}}
    assert Used(31, 0.25) in events_of("opencode", {"type": "step_finish", "part": {"tokens": tokens, "cost": 0.25}})


@pytest.mark.parametrize("recording", FAILURES, ids=str)
def test_a_failure_that_is_not_the_task_s_is_named(recording):
    kind, pattern = FAULTS[recording.case]

    fault = fault_in(recording)

    assert isinstance(fault, kind)
    assert re.search(pattern, str(fault))
    assert isinstance(fault, QuotaSpent) == (recording.case == "quota")


@pytest.mark.parametrize("cli", ["claude", "codex", "gemini", "opencode"])
def test_the_event_for_a_prompt_that_is_too_long_names_no_fault(cli):
    failure = events_in(f"{cli}/too-long", Failed)[-1]

    assert failure.fault is None
    assert "too long" in failure.message


def test_claude_s_turn_limit_is_an_ordinary_end():
    assert events_in("claude/max-turns")[-1] == Finished(True)


def test_claude_s_limit_comes_with_its_reset_time():
    limit = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 4102444800}}

    [failure] = events_of("claude", limit)

    assert failure.fault.until == datetime(2100, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(("cli", "event"), [("claude", CLAUDE_401), ("codex", CODEX_401)])
def test_the_first_401_is_final_for_a_key(cli, event):
    [failure] = events_of(cli, event)
    assert failure.final


@pytest.mark.parametrize(("cli", "event"), [("claude", CLAUDE_401), ("codex", CODEX_401)])
def test_the_first_401_is_not_final_for_a_login_that_may_be_renewed(cli, event):
    assert events_of(cli, event, has_key=False) == [Reconnecting()]


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("Quota exceeded for requests per minute", Busy),
        ("stream disconnected before completion", Busy),
        ("unexpected status 503", Busy),
        ("unexpected status 402", QuotaSpent),
        ("You’ve hit your usage limit. Try again at 9:00 PM.", QuotaSpent),
        ("unexpected status 403", NeedsPerson),
    ],
)
def test_an_error_is_told_by_its_words_or_its_status(message, kind):
    failure, _ = events_of("codex", {"type": "turn.failed", "error": {"message": message}})
    assert isinstance(failure.fault, kind)


@pytest.mark.parametrize(
    ("cli", "exit_code", "complaint"),
    [
        ("claude", 1, "That flag cannot be used with root/sudo privileges"),
        ("gemini", 55, "This folder is not trusted"),
        ("cursor", 1, "Workspace Trust Required"),
    ],
)
def test_a_refusal_to_start_is_quoted(cli, exit_code, complaint):
    fault = adapter_of(cli).fault(exit_code, complaint, worked=False)

    assert isinstance(fault, NeedsPerson)
    assert "refused to start" in str(fault)
    assert complaint in str(fault)


@pytest.mark.parametrize("cli", ["claude", "codex", "gemini", "opencode"])
def test_stderr_is_no_evidence_once_the_agent_has_worked(cli):
    assert adapter_of(cli).fault(1, "curl: status 401", worked=True) is None


@pytest.mark.parametrize("cli", KEYS)
@pytest.mark.parametrize("line", ["not JSON", '{"type":', "[]", "null", '{"type": "new_kind"}'])
def test_a_line_that_is_no_event_is_passed_over(cli, line):
    assert adapter_of(cli).events(line) == []


def test_cursor_s_reconnecting_is_no_sign_of_life():
    assert events_in("cursor/success", Reconnecting) == [Reconnecting()]


def test_cursor_s_refusal_of_a_model_is_heard_on_stdout_too():
    line = "Cannot use this model: retired-1."
    assert adapter_of("cursor").events(line) == [Complained(line)]


def test_cursor_s_error_event_is_a_complaint():
    assert events_of("cursor", {"type": "error", "message": "It broke"}) == [Complained("It broke")]


def test_cursor_s_failed_result_is_a_complaint_and_not_the_model_s_words():
    result = {"type": "result", "subtype": "success", "is_error": True, "error": "It broke", "result": "Half done"}
    assert events_of("cursor", result) == [Used(0), Complained("It broke\nHalf done"), Finished(False)]


@pytest.mark.parametrize(("call", "action"), [({"function": {"name": "search"}}, "search"), (None, "tool")])
def test_cursor_s_other_shapes_of_tool_call_are_named(call, action):
    event = {"type": "tool_call", "subtype": "started", "call_id": "1", "tool_call": call}
    assert events_of("cursor", event) == [ToolStarted("1", action)]


def test_a_program_of_your_own_reports_usage_on_a_line():
    assert events_of("command", {"type": "usage", "tokens": 1200, "cost": 0.03}) == [Used(1200, 0.03)]


def test_nonsense_for_usage_counts_as_none():
    assert events_of("command", {"type": "usage", "tokens": -5, "cost": "much"}) == [Used(0, 0)]


@pytest.mark.parametrize("line", ["working", '{"usage": broken', '{"type": "note", "about": "usage"}'])
def test_any_other_line_of_a_program_of_your_own_is_its_words(line):
    assert adapter_of("command").events(line) == [Said(line)]


@pytest.mark.parametrize(("exit_code", "kind"), [(75, QuotaSpent), (77, NeedsPerson), (78, NeedsPerson)])
def test_a_program_of_your_own_names_a_fault_by_its_exit_code(exit_code, kind):
    fault = adapter_of("command").fault(exit_code, "Out of coins", worked=True)

    assert isinstance(fault, kind)
    assert "Out of coins" in str(fault)


def test_any_other_exit_code_of_a_program_of_your_own_is_no_fault():
    assert adapter_of("command").fault(1, "status 401", worked=False) is None
