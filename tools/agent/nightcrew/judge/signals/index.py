"""This module looks up the examples in tests by their literals, and by the names that they call."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from nightcrew.judge.signals.atoms import Values
from nightcrew.judge.signals.examples import Example, ExampleReader
from nightcrew.judge.signals.texts import TestText

# These limits keep a look-up quick when a literal stands all over the tests.
_MOST_PLACES = 5000
_MOST_EXAMPLES = 200


class Examples:
    """This is an index of the examples in some tests, by their literals."""

    def __init__(self, tests: Iterable[TestText]) -> None:
        self._places: dict[str, list[tuple[ExampleReader, int]]] = defaultdict(list)
        self._calls: dict[str, list[tuple[ExampleReader, int]]] = defaultdict(list)
        self._by_value: dict[str, list[Example]] = {}
        for test in tests:
            reader = ExampleReader(test)
            for place, atom in enumerate(reader.atoms):
                if atom.text == "(":
                    self._calls[reader.atoms.text(place - 1)].append((reader, place))
                for value in set(atom.values):
                    self._places[value].append((reader, place))

    def calling(self, name: str) -> Iterator[Example]:
        """Yield the examples that call a name."""
        calls = self._calls.get(name, [])[:_MOST_EXAMPLES]
        return filter(None, (reader.example(opener) for reader, opener in calls))

    def holding(self, values: Values) -> Iterator[Example]:
        """Yield the examples whose items hold all these literals."""
        wanted = Counter(values)
        rarest = min(wanted, key=lambda value: len(self._places.get(value, [])))
        found = (example for example in self._with_value(rarest) if example.counts.keys() >= wanted.keys())
        return (example for example in islice(found, _MOST_EXAMPLES) if wanted <= example.counts)

    def _with_value(self, value: str) -> list[Example]:
        if value not in self._by_value:
            places = self._places.get(value, [])[:_MOST_PLACES]
            brackets = ((reader, opener) for reader, place in places for opener in reader.brackets_around(place))
            examples = (reader.example(opener) for reader, opener in dict.fromkeys(brackets))
            self._by_value[value] = [example for example in examples if example]
        return self._by_value[value]
