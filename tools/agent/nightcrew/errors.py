"""Expected ways for a command to stop, each with its exit code."""

import errno
from datetime import datetime


class NightcrewError(Exception):
    """A command stops with this error, whose message says what happened and what to do next."""

    exit_code = 1

    def __init__(self, problem: str, *, advice: str = "") -> None:
        """Give `advice` apart where a caller may want the problem alone. The message joins the two."""
        super().__init__(f"{problem} {advice}" if advice else problem)
        self.problem = problem
        self.advice = advice


class NeedsPerson(NightcrewError):
    """The usage, config, input or key must be fixed."""

    exit_code = 2


class TryLater(NightcrewError):
    """A quota, a budget or an outage."""

    exit_code = 3


class Paused(TryLater):
    """What `run --wait` sleeps through."""

    def __init__(self, problem: str, until: datetime | None = None, *, advice: str = "") -> None:
        super().__init__(problem, advice=advice)
        self.until = until


class QuotaSpent(Paused):
    """The agent's account has run dry. `until` is the reset time, if the CLI gave one."""


class Busy(TryLater):
    """The agent's service is rate-limited, overloaded or out of reach."""


class ForgeError(TryLater):
    def __init__(self, problem: str, status: int = 0, *, advice: str = "") -> None:
        super().__init__(problem, advice=advice)
        self.status = status
        """The HTTP status, where the forge refused."""


class OutOfTime(NightcrewError):
    """The run reached `run_timeout`. Nothing failed."""

    exit_code = 0


class Interrupted(BaseException):
    """SIGINT or SIGTERM. Not an `Exception`, so that nothing on the way up swallows it."""

    def __init__(self, signal_number: int) -> None:
        super().__init__("Interrupted. The next run carries on.")
        self.exit_code = 128 + signal_number


def of_machine(error: OSError) -> NeedsPerson:
    full = error.errno in (errno.ENOSPC, errno.EDQUOT)
    return NeedsPerson(f"{error}. {'Free some space' if full else 'Mend that'}, and run again.")
