"""Checking all that a night's work depends on, with no agent run and no change."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory

from nightcrew.agents.key_check import check_key
from nightcrew.config.agent_selector import AgentSpec
from nightcrew.config.copies import variable_for
from nightcrew.errors import NightcrewError
from nightcrew.flows.project import Project, start_folder
from nightcrew.flows.runtime import prompts
from nightcrew.flows.runtime.context import RunContext
from nightcrew.flows.runtime.worker import start_worker
from nightcrew.flows.setup import checks as ci_checks
from nightcrew.flows.setup.checks import Finding
from nightcrew.judge.gates import GateRun
from nightcrew.model import layout
from nightcrew.model.task import CLOSED
from nightcrew.model.text import counted, listed, tail
from nightcrew.store.store import PROTECTED
from nightcrew.system.git.program import Git

Checked = Iterator[tuple[str, Finding]]

_OLDEST_GIT = (2, 30)


def examine(environ: Mapping[str, str], start: Callable[[], RunContext], *, gates: bool) -> Checked:
    """`start` opens the project, which is the check of the config."""
    yield from _check("git", lambda: _git(environ))
    try:
        run = start()
    except NightcrewError as error:
        yield "config", Finding("failed", str(error))
        return
    project = run.project
    yield from _check("config", lambda: _config(project))
    yield from _check("push rights", lambda: _push_rights(project))
    try:
        project.store.last_known_tip()
    except NightcrewError:
        # That has just been reported, and every later check would only repeat it.
        return
    yield from _check("task lists", lambda: _task_lists(project))
    # Two models of one CLI that is missing are one problem.
    yield from dict.fromkeys(each for choice in _choices(run) for each in _check("agent", partial(_agent, run, choice)))
    yield from _check("notify", lambda: _notify(project))
    yield from _check("sandbox", lambda: [Finding("ok", "bubblewrap starts")] if project.sandbox else [])
    yield from _check("token", lambda: ci_checks.token(project))
    yield from _check("workflows", lambda: ci_checks.workflows(project))
    if gates:
        yield from _check("gates", lambda: _gates(run))


def _check(name: str, find: Callable[[], Iterable[Finding]]) -> Checked:
    try:
        for finding in find():
            yield name, finding
    except NightcrewError as error:
        # Its message ends in the fix.
        yield name, Finding("failed", str(error))


def _git(environ: Mapping[str, str]) -> Iterator[Finding]:
    version = Git.at(start_folder(environ), environ)("--version").text
    new_enough = tuple(map(int, re.findall(r"\d+", version)[:2])) >= _OLDEST_GIT
    yield Finding("ok", version) if new_enough else Finding("failed", version, "Install git 2.30 or newer.")


def _config(project: Project) -> Iterator[Finding]:
    for name in (prompts.PLANNING, prompts.DEVELOPMENT):
        prompts.instructions(project.root, name)
    missing = [each for each in project.components if not (project.root / each.path).is_dir()]
    for each in missing:
        yield Finding("failed", f"{each.name}: there is no folder {each.path}", f"Correct its path in {layout.CONFIG}.")
    for name, source in project.copies.items():
        if not isinstance(source, bytes) and not source.exists():
            fix = f"Create it, or put its content in {variable_for(name)}."
            yield Finding("warning", f"copy_files names {name}, which is not there", fix)
    if not missing:
        names = project.components.names
        yield Finding("ok", f"{counted(len(names), 'component')}: {listed(names)}")


def _push_rights(project: Project) -> Iterator[Finding]:
    store, remote = project.store, project.store.upstream.remote
    tip = store.latest_tip()
    if not remote:
        yield Finding("ok", f"there is no remote, so work lands on the local {store.branch}")
        return
    remote.try_push(store.commit(tip.code, {}, "A push that is never made"), f"{layout.WORK_BRANCHES}/{token_hex(4)}")
    written = {store.state_branch, *([store.branch] if project.settings.landing == "push" else [])}
    if protected := ci_checks.protected(project, sorted(written)):
        yield Finding("warning", f"{listed(protected)} is protected, so pushes may be refused", PROTECTED)
    else:
        yield Finding("ok", f"{remote.name} lets you push; work lands on {store.branch}")


def _task_lists(project: Project) -> Iterator[Finding]:
    state = project.sync.view()
    for name in state.components.keys() - set(project.components.names):
        if state.components[name].tasks:
            fix = f"Add [components.{name}] to {layout.CONFIG}, or move the tasks."
            yield Finding("warning", f"{layout.task_list(name)} belongs to no component", fix)
    yield Finding("ok", counted(sum(1 for _ in state.tasks()), "task"))


def _choices(run: RunContext) -> list[AgentSpec]:
    named: list[AgentSpec] = []
    with suppress(NightcrewError):
        tasks = run.project.sync.view().tasks(lambda task: task.model and task.status not in CLOSED)
        named = [run.project.agent_selector.for_task(ref.component, task, 0)[0] for ref, task in tasks]
    return list(dict.fromkeys([*run.agents.configured, *named]))


def _notify(project: Project) -> Iterator[Finding]:
    if unset := [name for name in project.environment.notify_env if not project.environment.variables.get(name)]:
        yield Finding("warning", f"it uses {listed(unset)}, which is not set here", "Export it.")


def _agent(run: RunContext, choice: AgentSpec) -> Iterator[Finding]:
    adapter = run.agents[choice]
    program = adapter.executable()[0] + f" ({choice.model})" * (choice.model != "auto")
    with TemporaryDirectory() as scratch:
        known = check_key(adapter, run.agents.environment(choice), run.project.secrets, Path(scratch))
    yield Finding("ok", f"{program}: {known}")


def _gates(run: RunContext) -> Iterator[Finding]:
    project = run.project
    commit = project.store.last_known_tip().code
    broken: set[str] = set()
    with run.stoppable(), start_worker(run) as worker:
        for component in project.components:
            worker.begin(component.name, "Try the gates", "doctor")
            if failed := worker.bench.set_up(commit, component):
                if failed.component in broken:
                    continue
                broken.add(failed.component)
            runs = [failed] if failed else [worker.bench.run(commit, component, *c) for c in component.checks.items()]
            problems = [_gate_problem(each) for each in runs if not each.ok]
            if not component.test:
                fix = f"Set `test` under [components.{component.name}], or give each task a `verify` command."
                problems.append(Finding("warning", f"{component.name} has no test command", fix))
            yield from problems or [Finding("ok", f"{component.name}: {' and '.join(component.checks)} passed")]


def _gate_problem(run: GateRun) -> Finding:
    if run.found_no_tests:
        return Finding("warning", f"{run.component} has no tests yet", "Add one, or give its tasks a `verify` command.")
    detail = f"{run.headline}:\n$ {run.command}\n{tail(run.output, 600)}"
    if run.cannot_run or run.gate == "setup":
        fix = f"Install what it needs, or correct it under [components.{run.component}] in {layout.CONFIG}."
        return Finding("failed", detail, fix)
    return Finding("warning", detail, f"Mend it. If it passes for you, it may need `copy_files`. Log: {run.log}")
