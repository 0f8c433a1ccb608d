"""When a spent quota comes back, read from an agent's message."""

from datetime import datetime

import pytest

from nightcrew.agents.reset_time import reset_time

NOW = datetime.fromisoformat("2026-03-01T12:00+01:00")


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Claude AI usage limit reached|1772460000", "2026-03-02T14:00Z"),
        ("You've hit your limit · resets 3pm (America/New_York)", "2026-03-01T20:00Z"),
        ("5-hour limit reached ∙ resets 9:30am", "2026-03-02T08:30Z"),
        ("You've hit your limit · resets Mar 4, 8am (UTC)", "2026-03-04T08:00Z"),
        ("Try again at Mar 3rd, 2026 3:05 PM.", "2026-03-03T14:05Z"),
        ("Upgrade, or try again in 2 days 3 hours 5 minutes.", "2026-03-03T14:05Z"),
        ("Your quota will reset after 1h2m0s.", "2026-03-01T12:02Z"),
        ("Your usage limits will reset when your monthly cycle ends on 3/14/2026.", "2026-03-13T23:00Z"),
        ("quota resets at 2026-03-01T18:00:00.000Z", "2026-03-01T18:00Z"),
    ],
)
def test_the_time_is_read_from_the_message(message, expected):
    assert reset_time(message, NOW) == datetime.fromisoformat(expected)


@pytest.mark.parametrize(
    "message",
    ["Try again at Jan 1, 2020 3:05 PM.", "Error 429. Try again later, with plan 2.", "You've hit your usage limit"],
)
def test_a_message_with_no_time_in_the_future_gives_none(message):
    assert reset_time(message, NOW) is None
