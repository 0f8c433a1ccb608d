"""What `doctor` checks of the forge and the workflows."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

import yaml

from nightcrew.errors import ForgeError
from nightcrew.flows.project import Project
from nightcrew.flows.setup.init_record import Record, digest
from nightcrew.flows.setup.workflows import FOLDERS, NAMES, Workflows, folder_for, without_own_steps
from nightcrew.forge.connection import connect
from nightcrew.model import layout, reading
from nightcrew.model.text import listed, one_line

_SCOPES = {
    True: "Give it read and write access to Contents, Issues, Actions, Commit statuses and Pull requests.",
    False: "Make a token with the scopes write:repository and write:issue.",
}


class Finding(NamedTuple):
    """A finding is one thing that `doctor` saw, with the way to mend it."""

    status: Literal["ok", "warning", "failed"]
    detail: str
    fix: str = ""


def token(project: Project) -> Iterator[Finding]:
    address, needed = project.forge, project.settings.landing == "pull_request"
    if not address or not address.token:
        detail = f"there is no {'token' if address else 'forge'}, so no issue or pull request is opened from here"
        fix = "Set NIGHTCREW_FORGE_TOKEN. Workflows have a token of their own." if address else "Add a remote on one."
        yield Finding("failed" if needed else "warning" if address else "ok", detail, fix * bool(needed or address))
        return
    try:
        with connect(address, project.secrets) as forge:
            refused = forge.refusals()
    except ForgeError as error:
        fix = f"Check that the token is current and covers {address.repository}. {_SCOPES[address.is_github]}"
        yield Finding("failed", str(error).split(" `nightcrew")[0], fix if error.status else f"Check {address.api}.")
        return
    if refused:
        yield Finding("failed", f"the token may not {' or '.join(refused)}", _SCOPES[address.is_github])
    else:
        yield Finding("ok", f"it may write issues and start workflows in {address.repository}")


def protected(project: Project, branches: list[str]) -> list[str]:
    if not project.forge or not project.forge.token:
        return []
    found = []
    for branch in branches:
        # The check of the token reports a forge that does not answer.
        with suppress(ForgeError), connect(project.forge, project.secrets) as forge:
            found += [branch] * forge.is_protected(branch)
    return found


def workflows(project: Project) -> Iterator[Finding]:
    root, record = project.root, Record.read(project.root)
    on_github = project.forge and project.forge.is_github
    folder = folder_for(root, "github" if on_github else record.choices.forge)
    paths = [f"{folder}/{name}" for name in NAMES]
    if missing := [path for path in paths if not (root / path).is_file()]:
        # A laptop needs none, but a set that is broken up or hidden was meant to run.
        meant = any((root / each / name).exists() for each in FOLDERS for name in NAMES)
        yield Finding("failed" if meant else "warning", f"missing: {listed(missing)}", "Run `nightcrew init`.")
        return
    wanted = Workflows(root, project.settings, project.components, record.choices)
    findings = [finding for path in paths for finding in _workflow(path, wanted, record)]
    tip = project.store.last_known_tip().code
    needed = [*paths, layout.CONFIG, *([] if record.choices.source else [f"{layout.VENDORED}/requirements.txt"])]
    there = project.repository.entries(tip, *needed)
    if unpushed := [path for path in needed if path not in there and (root / path).exists()]:
        findings.append(Finding("warning", f"not on {project.store.branch}: {listed(unpushed)}", "Commit and push."))
    yield from findings or [Finding("ok", f"all three are in {folder}")]


def _workflow(path: str, wanted: Workflows, record: Record) -> Iterator[Finding]:
    text = reading.text_of(path, (wanted.root / path).read_bytes())
    names, fix = wanted.components.names, "Correct it, or delete it and run `nightcrew init`."
    try:
        parsed = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        yield Finding("failed", f"{path} is not YAML: {one_line(str(error))}", fix)
        return
    match parsed:
        case {"on": {"workflow_dispatch": {"inputs": {"component": dict(component)}}}}:
            unedited = record.files.get(path) == digest(without_own_steps(text))
            if unedited and text != wanted.render(path.rpartition("/")[2], text):
                yield Finding("warning", f"{path} does not match the config", "Run `nightcrew init`.")
            elif absent := set(names) - set(map(str, component.get("options", names))):
                yield Finding("warning", f"{path} does not offer {listed(sorted(absent))}", fix)
        case _:
            yield Finding("failed", f"{path} cannot be dispatched with the input `component`", fix)
