"""Backlog items, and which of them already have tasks."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property

from nightcrew.model.state import State
from nightcrew.model.task import TaskRef
from nightcrew.model.text import folded

_FILLER = frozenset(("a", "an", "the", "to", "of", "for", "in", "on", "and", "please", "some"))
# Chinese and Japanese have no spaces, so each character counts as a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+[+#]*")


def words(text: str) -> tuple[str, ...]:
    found = _WORD.findall(folded(text))
    # The last word is never filler: "plan A".
    return (*(word for word in found[:-1] if word not in _FILLER), *found[-1:])


@dataclass
class Item:
    text: str
    section: str = ""
    ticked: bool = False
    label: str = ""
    """What the planner calls it."""
    tasks: list[TaskRef] = field(default_factory=list)
    reworded_from: str = ""
    elsewhere: list[TaskRef] = field(default_factory=list)
    """What other components' plans made of it, in a backlog that they share."""

    @cached_property
    def words(self) -> tuple[str, ...]:
        return words(self.text)

    @property
    def is_new(self) -> bool:
        return not self.ticked and not self.tasks


@dataclass(frozen=True)
class Backlog:
    items: list[Item]
    gone: list[Item]
    """Items that have tasks, and are no longer in the file in any recognisable wording."""

    def cited(self, text: str) -> Item | None:
        """The item with this label or this text."""
        label, wanted = text.strip().upper(), words(text)
        found = [item for item in self.items + self.gone if label == item.label or wanted == item.words]
        return max(found, key=lambda item: item.is_new, default=None)

    def likeliest(self, title: str) -> Item | None:
        """The new item that a task most resembles, for a planner that named none."""
        wanted = set(words(title))

        def overlap(item: Item) -> float:
            return len(wanted.intersection(item.words)) / (len(wanted.union(item.words)) or 1)

        best = max((item for item in self.items if item.is_new), key=overlap, default=None)
        return best if best and overlap(best) >= 0.5 else None


def match(written: Sequence[Item], state: State, component: str, *, shared: bool = False) -> Backlog:
    """Pair the items in the file with the items that the component's plans remember."""
    items = [Item(item.text, item.section, item.ticked, f"B{n}") for n, item in enumerate(written, 1)]
    gone = _remembered(state, component)
    gone = _pair_equal(items, gone, lambda item: (item.words, folded(item.section)))
    gone = _pair_equal(items, gone, lambda item: item.words)
    gone = [old for old in gone if not _pair_reworded(items, old)]
    for number, old in enumerate(gone, len(items) + 1):
        old.label = f"B{number}"
    by_words = {item.words: item for item in items}
    for other in state.components.keys() - {component} if shared else ():
        for old in (old for old in _remembered(state, other) if old.words in by_words):
            by_words[old.words].elsewhere += old.tasks
    return Backlog(items, gone)


def _remembered(state: State, component: str) -> list[Item]:
    found: dict[tuple[str, str], Item] = {}
    for ref, task in state.tasks():
        if (source := task.backlog_item) and (source.planned_for or ref.component) == component:
            found.setdefault((source.text, source.section), Item(source.text, source.section)).tasks.append(ref)
    return list(found.values())


def _pair_equal(items: list[Item], remembered: list[Item], key: Callable[[Item], Hashable]) -> list[Item]:
    free = defaultdict(list)
    for item in items:
        if not item.tasks:
            free[key(item)].append(item)
    for old in remembered:
        for item in free[key(old)]:
            item.tasks.extend(old.tasks)
    return [old for old in remembered if not free[key(old)]]


def _pair_reworded(items: Iterable[Item], old: Item) -> bool:
    """An item that vanished while a similar one appeared was reworded."""
    similar = (item for item in items if not item.tasks and _reads_like(old.words, item.words))
    item = min(similar, key=lambda item: abs(len(item.words) - len(old.words)), default=None)
    if item:
        item.tasks, item.reworded_from = old.tasks, old.text
    return item is not None


def _reads_like(one: Sequence[str], other: Sequence[str]) -> bool:
    """Words were added, removed, moved or respelt. A replaced word ("CSV" for "PDF") makes a new item."""
    short, long = sorted((one, other), key=len)
    if len(short) < 2 or 3 * len(short) < len(long):
        return False
    places = [[n for n, each in enumerate(long) if word == each or _respelt(word, each)] for word in short]
    if not all(places):
        return False
    # A phrase in the middle changes the subject: "Add [a shortcut to toggle] dark mode".
    found = {place for each in places for place in each}
    return max(found) - min(found) <= len(found)


def _respelt(one: str, other: str) -> bool:
    # The first letters must agree: "import" is no misspelling of "export".
    comparable = one[:2] == other[:2] and one.isalpha() and other.isalpha()
    return comparable and SequenceMatcher(None, one, other).ratio() >= 0.8
