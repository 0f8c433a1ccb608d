"""The few seconds that are left after a stop signal. No wait for a remote or a lock outlasts them."""

import math
import time

_deadline = math.inf


def end_within(seconds: float) -> None:
    global _deadline
    _deadline = min(_deadline, time.monotonic() + seconds)


def lift() -> None:
    global _deadline
    _deadline = math.inf


def is_past() -> bool:
    return time.monotonic() >= _deadline


def sleep(seconds: float) -> None:
    """Cut to a moment once there is a deadline."""
    until = time.monotonic() + seconds
    while (left := until - time.monotonic()) > 0:
        time.sleep(min(left, 0.1))
        if _deadline < math.inf:
            return
