"""This module retries a call a bounded number of times."""

from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_random_exponential

from nightcrew.system.stopping import Shutdown


def retrying(error: type[BaseException], tries: int, retry_for: float, shutdown: Shutdown) -> Retrying:
    """Retry on `error` at least `tries` times, and for `retry_for` seconds. Waits grow, with jitter."""

    def gives_up(state: RetryCallState) -> bool:
        seconds = state.seconds_since_start or 0
        return shutdown.is_overdue or (state.attempt_number >= tries and seconds >= retry_for)

    return Retrying(
        retry=retry_if_exception_type(error),
        stop=gives_up,
        wait=wait_random_exponential(multiplier=0.5, max=max(2, retry_for / 20)),
        sleep=shutdown.sleep,
        reraise=True,
    )
