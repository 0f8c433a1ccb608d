"""Which forge the repository is on, and the token for it."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlsplit

from nightcrew.config.environment import FORGE_TOKENS
from nightcrew.model.lease import CiRun

_URL = re.compile(r"(?:(https?|ssh|git|git\+ssh)://)?(?:[^/@]*@)?([\w.-]+|\[[\da-f:]+\])(?(1)(:\d+)?/|:/?)(.+)", re.I)
_OTHER_FORGES = re.compile(r"gitlab|bitbucket|dev\.azure\.com|visualstudio\.com|sr\.ht")
_GITHUB_TOKEN = re.compile(r"gh[pousr]_|github_pat_")


@dataclass(frozen=True)
class Address:
    api: str
    server: str
    repository: str
    """OWNER/NAME"""
    token: str = field(repr=False)

    @property
    def is_github(self) -> bool:
        return not self.api.endswith("/api/v1")

    @classmethod
    def locate(cls, environ: Mapping[str, str], remote_url: str) -> Self | None:
        given = {name: value.strip() for name, value in environ.items() if value.strip()}
        tokens = {name: given[name] for name in FORGE_TOKENS if name in given}
        api, repository = given.get("GITHUB_API_URL", "").rstrip("/"), given.get("GITHUB_REPOSITORY", "")
        if api and repository:
            server = given.get("GITHUB_SERVER_URL") or re.sub(r"/api/v\d$|(?<=//)api\.", "", api)
            return cls(api, server.rstrip("/"), repository, next(iter(tokens.values()), ""))
        if not (found := _from_remote(remote_url)):
            return None
        # A laptop may hold tokens for several forges, and none may go to the wrong one.
        if found[0].endswith("/api/v1"):
            tokens = {name: token for name, token in tokens.items() if not _GITHUB_TOKEN.match(token)}
        else:
            tokens.pop("FORGEJO_TOKEN", None)
        return cls(*found, next(iter(tokens.values()), ""))

    def git_variables(self, environ: Mapping[str, str]) -> dict[str, str]:
        """What makes git send the token to this server, with no trace in its arguments or its config."""
        server = urlsplit(self.server)
        key = f"http.{server.scheme}://{server.netloc}/.extraheader"
        credentials = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
        # The empty value clears a header that a checkout action left.
        ours = f"'{key}=' '{key}=Authorization: Basic {credentials}'"
        # GIT_CONFIG_COUNT needs git 2.31, and Debian 11, a common runner image, has 2.30.
        return {"GIT_CONFIG_PARAMETERS": f"{environ.get('GIT_CONFIG_PARAMETERS', '')} {ours}".strip()}


def _from_remote(url: str) -> tuple[str, str, str] | None:
    match = _URL.fullmatch(url.strip())
    if not match or url.startswith("file:") or _OTHER_FORGES.search(match[2].lower()):
        return None
    scheme, host, port = (match[1] or "").lower(), match[2].lower(), match[3] or ""
    *prefix, owner, name = ("/" + match[4].strip("/").removesuffix(".git")).split("/")
    if not owner:
        return None
    # An ssh alias for one of several accounts is usually written github.com-work.
    if re.fullmatch(r"(ssh\.|www\.)?github\.com(-[\w-]+)?", host):
        return "https://api.github.com", "https://github.com", f"{owner}/{name}"
    server = f"{scheme}://{host}{port}{'/'.join(prefix)}" if scheme.startswith("http") else f"https://{host}"
    api = f"https://api.{host}" if host.endswith(".ghe.com") else f"{server}/api/v{3 if 'github' in host else 1}"
    return api, server, f"{owner}/{name}"


def in_ci(environ: Mapping[str, str]) -> bool:
    return any(environ.get(name) == "true" for name in ("GITHUB_ACTIONS", "FORGEJO_ACTIONS"))


def job_limit(*, on_github: bool) -> int:
    """The seconds after which a forge, as it comes, kills a job."""
    return (6 if on_github else 3) * 3600


def this_ci_run(environ: Mapping[str, str]) -> CiRun | None:
    number, attempt = (environ.get(f"GITHUB_RUN_{name}", "") for name in ("ID", "ATTEMPT"))
    if not number.isdecimal():
        return None
    repository = environ.get("GITHUB_REPOSITORY", "")
    return CiRun(id=int(number), attempt=int(attempt) if attempt.isdecimal() else 1, repository=repository)
