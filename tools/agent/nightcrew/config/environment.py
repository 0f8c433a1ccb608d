"""Which environment variables reach the agent and the gates, and which values are secret."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from nightcrew.model.secrets import SHORTEST, Secrets, credentials_in, looks_secret, url_passwords

FORGE_TOKENS = ("NIGHTCREW_FORGE_TOKEN", "FORGEJO_TOKEN", "GITHUB_TOKEN")
AGENT_KEYS = (
    *("CURSOR_API_KEY", "CURSOR_AUTH_TOKEN", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    *("CLAUDE_CODE_OAUTH_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"),
    *("GOOGLE_GENERATIVE_AI_API_KEY", "OPENCODE_API_KEY"),
)
_FORGE_CREDENTIALS = (
    *FORGE_TOKENS,
    *("GH_TOKEN", "GITEA_TOKEN", "ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"),
)
ALLOWED = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "LANG", "LANGUAGE", "LC_*", "CI"),
    *("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
    *(
        "SSL_CERT_FILE",
        "SSL_CERT_DIR",
        "CURL_CA_BUNDLE",
        "REQUESTS_CA_BUNDLE",
        "NODE_EXTRA_CA_CERTS",
        "PIP_CERT",
    ),
    *("FLUTTER_ROOT", "FLUTTER_STORAGE_BASE_URL", "PUB_CACHE", "PUB_HOSTED_URL", "CHROME_EXECUTABLE"),
    *("JAVA_HOME", "ANDROID_HOME", "ANDROID_SDK_ROOT", "DEVELOPER_DIR", "SDKROOT", "LD_LIBRARY_PATH"),
    *(
        "GOPATH",
        "GOROOT",
        "GOCACHE",
        "GOMODCACHE",
        "GOPROXY",
        "CARGO_HOME",
        "RUSTUP_HOME",
        "RUSTUP_TOOLCHAIN",
    ),
    *("PYENV_ROOT", "PYENV_VERSION", "NVM_DIR", "VOLTA_HOME", "PNPM_HOME", "ASDF_DIR", "ASDF_DATA_DIR"),
)
_LARGEST_SETTINGS_FILE = 2**20


@dataclass(frozen=True)
class Environment:
    variables: Mapping[str, str]
    pass_env: Collection[str]
    deploy_env: Collection[str]
    notify_env: Collection[str]

    def for_agent(self, own: Collection[str], agent_keys: Collection[str]) -> dict[str, str]:
        """`own` names the CLI's key and settings, and `agent_keys` the keys of all the run's CLIs."""
        # Two CLIs may be given one key under two names.
        mine = {self.variables.get(name) for name in own}
        others = (name for name in agent_keys if self.variables.get(name) not in mine)
        return self._select([*ALLOWED, *self.pass_env, *own], withheld={*self.deploy_env, *others} - set(own))

    def for_notify(self) -> dict[str, str]:
        return self._select(["*"], withheld=AGENT_KEYS)

    def for_gates(self, agent_keys: Collection[str]) -> dict[str, str]:
        return self._select([*ALLOWED, *self.pass_env], withheld=[*self.deploy_env, *agent_keys])

    def for_deploy(self, names: Collection[str]) -> dict[str, str]:
        """What one component's deploy command gets on top of a gate's variables."""
        return {name: value for name in names if name not in FORGE_TOKENS and (value := self.variables.get(name))}

    def _select(self, patterns: Collection[str], withheld: Collection[str]) -> dict[str, str]:
        names = {*_FORGE_CREDENTIALS, *withheld}
        # A token is withheld under any name, and as part of a URL.
        values = [self.variables.get(name, "").strip() for name in names if name not in self.deploy_env]
        exact, wild = set(patterns), [pattern for pattern in patterns if not pattern.isidentifier()]
        chosen = {
            name: value
            for name, value in self.variables.items()
            if value and name not in names and (name in exact or any(fnmatchcase(name, each) for each in wild))
            if not any(secret in value for secret in values if len(secret) >= SHORTEST)
        }
        return {**chosen, "GIT_TERMINAL_PROMPT": "0", "NO_COLOR": "1", "TERM": "dumb"}

    def secrets(self, copies: Iterable[Path | bytes], remote_url: str, token: str) -> Secrets:
        named = {*_FORGE_CREDENTIALS, *AGENT_KEYS}
        values = [*url_passwords(remote_url), f"x-access-token:{token}" if token else ""]
        for name, value in self.variables.items():
            # Deploy settings include host and stage names, which are ordinary words in code.
            for_deploy = name in self.deploy_env and (len(value) >= 12 or looks_secret(name, "x" * 12))
            for_notify = name in self.notify_env and len(value) >= 12
            if name in named or for_notify or for_deploy or looks_secret(name, value):
                values.append(value)
            values += url_passwords(value)
        for content in (content for source in copies for content in _contents(source)):
            values += credentials_in(content.decode("utf-8-sig", errors="replace"))
        return Secrets(values)


def named_in(command: str) -> list[str]:
    """The variables that a shell command takes from outside, beyond those that every command gets."""
    names = dict.fromkeys(re.findall(r"\$\{?([A-Z_][A-Z0-9_]*)", command))
    return [name for name in names if name not in (*ALLOWED, "PWD") and not name.startswith(("GITHUB_", "RUNNER_"))]


def _contents(source: Path | bytes) -> list[bytes]:
    if isinstance(source, bytes):
        return [source]
    paths = source.rglob("*") if source.is_dir() else [source]
    return [path.read_bytes() for path in paths if path.is_file() and path.stat().st_size <= _LARGEST_SETTINGS_FILE]
