"""Requests to a repository's REST API: retries, rate limits and errors."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, wait_random_exponential

from nightcrew import __version__
from nightcrew.config.forge import Address
from nightcrew.errors import ForgeError
from nightcrew.model.text import one_line, span

_TRIES = 4
_LONGEST_WAIT = 90


class _Passing(ForgeError):
    """Worth another try."""

    def __init__(self, message: str, *, maybe_done: bool, wait: float = 0) -> None:
        super().__init__(message)
        self.maybe_done, self.wait = maybe_done, wait


class Api:
    def __init__(self, address: Address, sleep: Callable[[float], None]) -> None:
        self._base, self._sleep = f"{address.api}/repos/{address.repository}", sleep
        headers = {"Accept": "application/vnd.github+json", "User-Agent": f"nightcrew/{__version__}"}
        headers |= {"Authorization": f"token {address.token}", "X-GitHub-Api-Version": "2022-11-28"}
        self._client = httpx.Client(headers=headers, timeout=httpx.Timeout(20, connect=5), follow_redirects=True)

    def close(self) -> None:
        self._client.close()

    def get(self, path: str, **query: str | int) -> httpx.Response:
        return self._retrying(lambda _: True)(self._send, "GET", path, query, None)

    def write(self, method: str, path: str, body: Mapping[str, Any]) -> None:
        """For a request that may be made twice."""
        self._retrying(lambda _: True)(self._send, method, path, {}, body)

    def write_once(self, path: str, body: Mapping[str, Any]) -> None:
        """For a request whose effect cannot be looked up: repeated only if it surely had none."""
        self._retrying(lambda error: not error.maybe_done)(self._send, "POST", path, {}, body)

    def create(self, path: str, body: Mapping[str, Any], find: Callable[[], Any]) -> Any:
        """Make something once. After a failure, `find` looks for it, since only the reply may have been lost."""
        for attempt in self._retrying(lambda _: True):
            with attempt:
                found = find() if attempt.retry_state.attempt_number > 1 else None
                made = found or self._send("POST", path, {}, body).json()
        return made

    def _retrying(self, repeatable: Callable[[_Passing], bool]) -> Retrying:
        return Retrying(
            retry=retry_if_exception(lambda error: isinstance(error, _Passing) and repeatable(error)),
            stop=stop_after_attempt(_TRIES),
            wait=_wait,
            sleep=self._sleep,
            reraise=True,
        )

    def _send(self, method: str, path: str, query: Mapping[str, str | int], body: object) -> httpx.Response:
        what = f"{method} {self._base}{path}"
        try:
            response = self._client.request(method, self._base + path, params=query, json=body)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            unsent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            raise _Passing(f"{what}: {error or type(error).__name__}.", maybe_done=not unsent) from None
        status = response.status_code
        # A redirect turns a POST into a GET, whose success would be mistaken for the POST's.
        if response.is_success and response.request.method == method:
            return response
        said = f"{what} gave {status}: {one_line(response.text, 300)}"
        if wait := _rate_limit(response):
            if wait > _LONGEST_WAIT:
                raise ForgeError(f"The forge's rate limit lasts another {span(wait)}.")
            raise _Passing(said, maybe_done=False, wait=wait)
        if status >= 500 or status == 408:
            raise _Passing(said, maybe_done=True)
        raise ForgeError(said + (" `nightcrew doctor` checks the token." if status in (401, 403) else ""), status)


def _rate_limit(response: httpx.Response) -> float:
    """Seconds to wait, or 0 if this is no rate limit. GitHub reports one as 403 or 429."""
    headers = response.headers
    if response.status_code not in (403, 429):
        return 0
    if (after := headers.get("retry-after", "")).isdecimal():
        return max(0.1, float(after))
    if headers.get("x-ratelimit-remaining") == "0" and (reset := headers.get("x-ratelimit-reset", "")).isdecimal():
        return max(1, float(reset) - time.time() + 1)
    return 60 if response.status_code == 429 or "rate limit" in response.text.lower() else 0


def _wait(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.wait if isinstance(error, _Passing) else 0
    return asked + 0.2 + wait_random_exponential(multiplier=0.25)(state)
