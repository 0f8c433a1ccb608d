"""A change, taken apart into its code and its tests."""

import posixpath
import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatch
from functools import cached_property

from nightcrew.judge.graft import graft, is_mixed, lint_grafter
from nightcrew.judge.suite import LINT_SETTINGS, TestFiles, collected_by_pytest, may_change, scripts_of
from nightcrew.model.component import Component, Components
from nightcrew.model.task import Task
from nightcrew.model.work import Work
from nightcrew.store.store import Store
from nightcrew.system.git.trees import Change, Entry

_CHECKER = re.compile(r"test|spec|check|verif|accept|smoke|valid", re.I)


class ChangeParts:
    def __init__(self, store: Store, components: Components, work: Work, task: Task, home: Component) -> None:
        self._store, self._repository, self.work = store, store.repository, work
        self.changes = self._repository.changes(work.base, work.commit)
        gates = [(each, *check) for each in components for check in each.checks.items()] + [
            (home, "verify", task.verify)
        ]
        self.scripts = {
            (c.name, gate): scripts_of(self._repository, work.base, c, command) for c, gate, command in gates
        }
        """By component and gate."""
        # What `verify` runs may be the very program that the task is to write.
        named = {
            p for (_, gate), paths in self.scripts.items() for p in paths if gate != "verify" or _CHECKER.search(p)
        }
        in_python = any(change.path.endswith(".py") for change in self.changes)
        collected = {c.name: collected_by_pytest(self._repository, work.base, c) for c in components if in_python}
        self._test_files, self._may_change = TestFiles(components, named, collected), may_change(task, home)
        self.tests = [change for change in self.changes if change.path in self._test_files or self._inner_tests(change)]
        """Changes to tests, and to how they are run."""
        self.guarded = [change for change in self.tests if not self.is_exempt(change.path)]

    def is_exempt(self, path: str) -> bool:
        return self._may_change.match_file(path.casefold())

    @cached_property
    def moved(self) -> dict[str, str]:
        """New paths by old."""
        any_gone = any(change.new is None for change in self.changes)
        return self._repository.moved(self.work.base, self.work.commit) if any_gone else {}

    @cached_property
    def old_tests_on_new_code(self) -> str:
        files = {path: self._tests_of(path, old, onto=new) for path, old, new in self.guarded}
        # A test that may change may also move, and the two must not run side by side or not at all.
        files = {path: content for path, content in files.items() if path not in self._moved_exempt}
        return self._store.commit(self.work.commit, files, "Old tests on new code") if files else self.work.commit

    @cached_property
    def new_tests_on_old_code(self) -> str:
        files = {path: self._tests_of(path, new, onto=old) for path, old, new in self.tests}
        return self._store.commit(self.work.base, files, "New tests on old code") if files else self.work.base

    @cached_property
    def old_lint_settings(self) -> dict[str, Entry | bytes | None]:
        """What would put the linters' settings back as the base had them."""
        files: dict[str, Entry | bytes | None] = {}
        for path, old, new in (change for change in self.changes if not self.is_exempt(change.path)):
            if any(fnmatch(posixpath.basename(path), pattern) for pattern in LINT_SETTINGS):
                files[path] = old
            elif new and (grafter := lint_grafter(path)):
                contents = self._repository.read(entry.id for entry in (old, new) if entry)
                code = contents.get(new.id, b"")
                if (grafted := grafter(code, contents.get(old.id, b"") if old else b"")) != code:
                    files[path] = grafted
        return files

    @cached_property
    def old_lint_on_new_code(self) -> str:
        return self._store.commit(self.work.commit, self.old_lint_settings, "Old lint settings on new code")

    @property
    def changes_code(self) -> bool:
        return any(change.path not in self._test_files for change in self.changes)

    def old_text(self, changes: Iterable[Change]) -> str:
        contents = self._repository.read(change.old.id for change in changes if change.old)
        return b"\n".join(contents.values()).decode(errors="replace")

    @property
    def _moved_exempt(self) -> set[str]:
        return {new for old, new in self.moved.items() if self.is_exempt(old)}

    def _inner_tests(self, change: Change) -> bool:
        path, old, new = change
        return bool(old and new and is_mixed(path)) and self._tests_of(path, old, onto=new) != new

    def _tests_of(self, path: str, source: Entry | None, *, onto: Entry | None) -> Entry | bytes | None:
        if path in self._test_files or not (source and onto):
            return source
        contents = self._repository.read([source.id, onto.id])
        grafted = graft(path, contents.get(onto.id, b""), contents.get(source.id, b""))
        return onto if grafted == contents.get(onto.id, b"") else grafted


def names_one_of(test: str, paths: Collection[str]) -> bool:
    """Whether a test's id seems to be from one of these files. Runners write paths in many ways."""
    parts = set(re.split(r"[\s:/.()]+", test))
    return any(posixpath.basename(path).partition(".")[0] in parts for path in paths)
