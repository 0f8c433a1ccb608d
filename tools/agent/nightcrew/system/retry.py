"""Bounded retries."""

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_random_exponential


def retrying(error: type[BaseException], tries: int, first_wait: float = 0.5) -> Retrying:
    """Waits grow, with jitter, so that racers spread out. The last error is raised as it is."""
    return Retrying(
        retry=retry_if_exception_type(error),
        stop=stop_after_attempt(tries),
        wait=wait_random_exponential(multiplier=first_wait, max=40 * first_wait),
        reraise=True,
    )
