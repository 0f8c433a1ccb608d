"""Using the time that git takes."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


@contextmanager
def meanwhile(chore: Callable[[], None]) -> Iterator[None]:
    """For a chore that only saves time later, so its failure is of no account."""
    with ThreadPoolExecutor(1) as helper:
        helper.submit(chore)
        yield
