"""Known secret values, and their masking."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

MASK = b"***"
# Masking a shorter value would blank out ordinary words and numbers.
SHORTEST = 6

_SECRET_NAME = re.compile(r"(?:^|_)(?:API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASS|CREDENTIALS?)(?:_|$)", re.I)
_ASSIGNMENT = re.compile(r"""^[ \t]*(?:export[ \t]+)?["']?([\w.-]+)["']?[ \t]*[=:][ \t]*["']?([^\s"']+)""", re.M)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
_RANDOM_RUN = re.compile(r"[\w+/=-]{20,}", re.A)


class Secrets:
    def __init__(self, values: Iterable[str] = ()) -> None:
        forms = {form.encode(errors="surrogateescape") for value in values for form in _forms(value.strip())}
        self._forms = sorted((form for form in forms if len(form) >= SHORTEST), key=len, reverse=True)
        self.longest = len(self._forms[0]) if self._forms else 0

    def mask_bytes(self, data: bytes) -> bytes:
        for form in self._forms:
            data = data.replace(form, MASK)
        return data

    def mask(self, text: str) -> str:
        return self.mask_bytes(text.encode(errors="replace")).decode(errors="replace")

    def found_in(self, data: bytes) -> set[bytes]:
        return {form for form in self._forms if form in data}


def _forms(value: str) -> Iterator[str]:
    """The spellings in which a value turns up in output: as it is, in JSON, in a URL, in base64."""
    if len(value) < SHORTEST:
        return
    raw = value.encode(errors="surrogateescape")
    yield from (value, json.dumps(value)[1:-1], quote(raw, safe=""))
    encoded = base64.b64encode(raw).decode()
    yield encoded.rstrip("=")
    # `echo $KEY | base64` adds a newline, which changes the last group.
    yield encoded[: len(raw) // 3 * 4]
    # Output is masked a line at a time, and a private key has many lines.
    yield from (line for line in value.splitlines() if _is_random(line))


def _is_random(text: str) -> bool:
    """Long, with letters and digits that alternate as they do in no word, host or path."""
    return any(len(re.findall(r"\d[A-Za-z]|[A-Za-z]\d", run)) >= 4 for run in _RANDOM_RUN.findall(text))


def looks_secret(name: str, value: str) -> bool:
    """Whether a setting is named like a credential, and has a value that could be one."""
    named = _SECRET_NAME.search(re.sub(r"[.-]|(?<=[a-z])(?=[A-Z])", "_", name))
    ordinary = value.startswith(("/", "~", "./")) or "://" in value or value.isdigit()
    return bool(named) and len(value) >= 12 and not ordinary


def url_passwords(text: str) -> list[str]:
    # Short ones are the "postgres" and "password" of test databases.
    return [password for password in _URL_PASSWORD.findall(text) if len(password) >= 12]


def credentials_in(text: str) -> set[str]:
    """The long, credential-like values of a settings file."""
    named = {value for name, value in _ASSIGNMENT.findall(text) if looks_secret(name, value)}
    runs = (run.rstrip("=").rpartition("=")[2] for run in _RANDOM_RUN.findall(text))
    return named | {run for run in runs if _is_random(run)} | set(url_passwords(text))
