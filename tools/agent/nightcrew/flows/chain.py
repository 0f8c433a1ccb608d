"""Starting the next workflows of a chain."""

from nightcrew.errors import OutOfTime
from nightcrew.flows.develop.flow import Scope, preview
from nightcrew.flows.report.outcome import Summary
from nightcrew.flows.runtime.context import RunContext
from nightcrew.model import chain


def after_planning(run: RunContext, names: list[str], *, stopped: bool) -> list[str]:
    ready = not stopped and _any_ready(run, names)
    return _start(run, names, chain.after_planning(ready=ready))


def after_development(run: RunContext, names: list[str], summary: Summary) -> list[str]:
    workflows = chain.after_development(
        landed=sum(outcome.landed for outcome in summary.outcomes),
        proposed=sum(outcome.proposed for outcome in summary.outcomes),
        ready=_any_ready(run, names),
        halted=summary.stop is not None and not isinstance(summary.stop, OutOfTime),
    )
    return _start(run, names, workflows)


def _any_ready(run: RunContext, names: list[str]) -> bool:
    return bool(preview(run.project, run.project.sync.view(), Scope(names), run.liveness)[0])


def _start(run: RunContext, names: list[str], workflows: list[str]) -> list[str]:
    """Returns those that started."""
    if workflows and not (run.project.forge and run.project.forge.token):
        run.observer.warn("There is no forge or no token, so no workflow was started.")
    component = names[0] if len(names) == 1 else "all"
    # A forge may drop a queued dispatch for a newer one, so each test run looks at all that changed.
    return [each for each in workflows if run.tracker.dispatch(each, "all" if each == chain.TEST_DEPLOY else component)]
