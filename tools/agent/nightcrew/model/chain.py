"""Which workflow starts which.

A chain cannot loop. Planning starts only development, and test-and-deploy starts nothing. Development starts
itself only after it has taken a task for good, and neither it nor test-and-deploy ever adds or reopens one. So
a chain has at most one development run for each open task, and one more.
"""

PLANNING, DEVELOPMENT, TEST_DEPLOY = "agent-planning.yml", "agent-development.yml", "agent-test-deploy.yml"


def after_planning(*, ready: bool) -> list[str]:
    return [DEVELOPMENT] if ready else []


def after_development(*, landed: int, proposed: int, ready: bool, halted: bool) -> list[str]:
    """`proposed` counts new pull requests. A run is `halted` by what would stop the next one too."""
    again = (landed or proposed) and ready and not halted
    return [*([TEST_DEPLOY] if landed else []), *([DEVELOPMENT] if again else [])]
