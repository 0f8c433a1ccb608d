"""This module decides which workflow starts which.

A chain cannot loop. Planning starts only development, and test-and-deploy starts nothing. Development starts
itself only after it has taken a task for good, and neither it nor test-and-deploy ever adds or reopens one. So
a chain has at most one development run for each open task, and one more.
"""

PLANNING = "agent-planning.yml"
DEVELOPMENT = "agent-development.yml"
TEST_DEPLOY = "agent-test-deploy.yml"


def after_planning(*, ready: bool) -> list[str]:
    """Return the workflows to start after a plan. `ready` says that some task can be taken."""
    return [DEVELOPMENT] if ready else []


def after_development(*, landed: int, proposed: int, ready: bool, halted: bool) -> list[str]:
    """Return the workflows to start after a development run.

    `proposed` counts new pull requests. A run is `halted` by what would stop the next one too.
    """
    workflows = []
    if landed:
        workflows.append(TEST_DEPLOY)
    if (landed or proposed) and ready and not halted:
        workflows.append(DEVELOPMENT)
    return workflows
