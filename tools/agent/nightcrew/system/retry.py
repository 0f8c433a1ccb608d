"""Bounded retries."""

from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_random_exponential

from nightcrew.system import deadline


def retrying(error: type[BaseException], tries: int, patience: float = 0) -> Retrying:
    """At least `tries` times, and for `patience` seconds. Waits grow, with jitter."""

    def stop(state: RetryCallState) -> bool:
        return deadline.is_past() or (state.attempt_number >= tries and (state.seconds_since_start or 0) >= patience)

    return Retrying(
        retry=retry_if_exception_type(error),
        stop=stop,
        wait=wait_random_exponential(multiplier=0.5, max=max(2, patience / 20)),
        sleep=deadline.sleep,
        reraise=True,
    )
