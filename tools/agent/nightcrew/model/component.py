"""The parts of a repository, and how they depend on each other."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from nightcrew.errors import NeedsPerson
from nightcrew.model import layout
from nightcrew.model.graph import describe_cycle
from nightcrew.model.text import did_you_mean


@dataclass(frozen=True)
class Component:
    name: str
    path: str = "."
    depends_on: tuple[str, ...] = ()
    shared: bool = False
    setup: str = ""
    lint: str = ""
    test: str = ""
    coverage: str = ""
    deploy: str = ""
    deploy_env: tuple[str, ...] = ()
    copy_files: tuple[str, ...] = ()
    test_files: tuple[str, ...] = ()
    serial_gates: bool = False
    require_evidence: str = "checked"
    require_spec: bool = False

    @property
    def prefix(self) -> str:
        return "" if self.path == "." else self.path + "/"

    @property
    def checks(self) -> dict[str, str]:
        """The commands that judge it, by gate, cheapest first."""
        return {gate: command for gate, command in (("lint", self.lint), ("test", self.test)) if command}

    def holds(self, path: str) -> bool:
        return path.startswith(self.prefix) or path == self.path


class Components:
    """All components, each after those it depends on."""

    def __init__(self, components: Iterable[Component]) -> None:
        by_name = {component.name: component for component in components}
        try:
            order = TopologicalSorter({name: c.depends_on for name, c in by_name.items()}).static_order()
            self._by_name = {name: by_name[name] for name in order}
        except CycleError as error:
            raise ValueError(describe_cycle(error.args[1][::-1])) from None

    def __iter__(self) -> Iterator[Component]:
        return iter(self._by_name.values())

    def __getitem__(self, name: str) -> Component:
        return self._by_name[name]

    @property
    def names(self) -> list[str]:
        return list(self._by_name)

    @property
    def copy_files(self) -> list[str]:
        return [component.prefix + name for component in self for name in component.copy_files]

    def named(self, text: str) -> Component:
        """The component that a person means by a name or a folder."""
        word = text.strip().rstrip("/").removeprefix("./").casefold()
        by_name = (c for c in self if c.name.casefold() == word)
        by_path = (c for c in self if c.path.casefold() == word)
        if found := next(by_name, None) or next(by_path, None):
            return found
        raise NeedsPerson(
            f"There is no component {text}.{did_you_mean(word, self.names)} "
            f"The components are: {', '.join(sorted(self.names))}."
        )

    def select(self, text: str | None) -> list[str]:
        return self.names if text in (None, "", "all") else [self.named(str(text)).name]

    def one(self, text: str | None) -> Component:
        if text:
            return self.named(text)
        if len(self._by_name) == 1:
            return next(iter(self))
        raise NeedsPerson(f"Name a component with --component: {', '.join(sorted(self.names))}.")

    def owners(self, path: str) -> list[Component]:
        """The innermost components that hold a path. Several may share one folder."""
        holders = [component for component in self if component.holds(path)]
        depth = max((len(component.prefix) for component in holders), default=0)
        return [component for component in holders if len(component.prefix) == depth]

    def with_dependencies(self, names: Iterable[str]) -> list[Component]:
        wanted = set(names)
        for component in reversed(self._by_name.values()):
            if component.name in wanted:
                wanted.update(component.depends_on)
        return [component for component in self if component.name in wanted]

    def with_dependants(self, names: Iterable[str]) -> list[Component]:
        wanted = set(names)
        for component in self:
            if wanted.intersection(component.depends_on):
                wanted.add(component.name)
        return [component for component in self if component.name in wanted]

    def touched(self, paths: Iterable[str]) -> set[str]:
        return {component.name for path in paths for component in self.owners(path)}

    def bears_on(self, path: str, checked: Iterable[str]) -> bool:
        """Whether a change to `path` could alter how the gates of these components end."""
        if layout.is_state(path):
            return False
        return not self.owners(path) or any(each.holds(path) for each in self.with_dependencies(checked))
