"""This module reads the entries of lookup tables and switches, such as `"a": 1` or `case 2 => 3`."""

from collections.abc import Iterator

from nightcrew.judge.signals.atoms import Atoms, Values
from nightcrew.judge.signals.case import ARROWS, MOST_ALTERNATIVES, Case, answer_after
from nightcrew.judge.signals.constants import assigned_value, value_end, value_start
from nightcrew.judge.signals.weights import is_plain

_CASE_WORDS = ("case", "when")
_BEFORE_ENTRY = frozenset({"{", "}", ",", ";", "\n", *_CASE_WORDS})
_LOOKUP_METHODS = frozenset({"get", "Get", "fetch", "getOrDefault"})
_MAKERS_OF_TABLES = frozenset({"Map", "dict", "from", "fromEntries"})
_LONGEST_TYPE = 12


def entries(atoms: Atoms) -> Iterator[Case]:
    """Yield a case for each key of a switch, and of a table that is looked up by a variable."""
    tables = _lookup_tables(atoms)
    for place, atom in enumerate(atoms):
        if atom.text in ARROWS:
            yield from _entries_at(atoms, place, in_table=atom.parent in tables)
        elif atom.text in _MAKERS_OF_TABLES and (atoms.text(place + 1), atoms.text(place + 2)) == ("(", "["):
            yield from _pairs(atoms, place + 2)
        elif atom.text == "=" and atoms.text(place + 1) == "[":
            # Pairs with plain keys are more often thresholds or fields than a table of inputs.
            yield from (case for case in _pairs(atoms, place + 1) if not is_plain(" ".join(case.key_values)))


def _entries_at(atoms: Atoms, arrow: int, in_table: bool) -> Iterator[Case]:
    keys, start = _keys_before(atoms, arrow)
    is_switch = atoms.text(start - 1) in _CASE_WORDS or atoms.text(arrow) != ":"
    if atoms.text(start - 1) not in _BEFORE_ENTRY or not (is_switch or in_table):
        return
    if not keys and not is_switch and atoms.is_name(start):
        # JavaScript needs no quotes around a key.
        keys = [(atoms.text(start),)]
    answer, last_line = answer_after(atoms, arrow)
    for key in filter(None, keys):
        yield Case(atoms[start].line, last_line, (key,), answer, str(atoms[arrow].parent), is_entry=True)


def _keys_before(atoms: Atoms, arrow: int) -> tuple[list[Values], int]:
    """Return the keys that lead to an arrow, as in `case 1, 2:` or `1 | 2 =>`, and the place of the first."""
    keys: list[Values] = []
    starts = []
    end = arrow
    while len(keys) < MOST_ALTERNATIVES and (start := value_start(atoms, end)) is not None:
        keys.append(atoms.values(start, end))
        starts.append(start)
        if atoms.text(start - 1) not in (",", "|", "||"):
            break
        end = start - 1
    if not keys:
        return [], arrow - 1
    if atoms.text(starts[0] - 1) == "," and atoms.text(starts[-1] - 1) not in _CASE_WORDS:
        # The comma ends the entry before this one.
        return keys[:1], starts[0]
    return keys, starts[-1]


def _pairs(atoms: Atoms, table: int) -> Iterator[Case]:
    """Yield the entries of a table that is made from a list of pairs."""
    if not value_end(atoms, table):
        return
    place = table + 1
    while place < atoms[table].partner:
        end = atoms.after(place)
        match atoms.items(place) if end > place + 1 else []:
            case [key, answer]:
                yield Case(atoms[place].line, atoms[end - 1].line, (key,), answer, str(table), is_entry=True)
        place = end


def _lookup_tables(atoms: Atoms) -> set[int]:
    """Return the places of the braces that are looked up by a variable. Other braces hold the fields of a record."""
    names = {atom.text for place, atom in enumerate(atoms) if atom.kind == "name" and _looks_up(atoms, place + 1)}
    tables = set()
    for place, atom in enumerate(atoms):
        if atom.text == "{" and _looks_up(atoms, atoms.skip(atoms.after(place), ")")):
            tables.add(place)
        elif atom.text in names and (start := assigned_value(atoms, place)):
            braces = [brace for brace in range(start, start + _LONGEST_TYPE) if atoms.text(brace) == "{"]
            tables.update(braces[:1])
    return tables


def _looks_up(atoms: Atoms, place: int) -> bool:
    """Return whether `[KEY]` or `.get(KEY)` stands at a place, with a key that is not a plain literal."""
    if atoms.text(place) == "." and atoms.text(place + 1) in _LOOKUP_METHODS:
        place += 2
    elif atoms.text(place) != "[":
        return False
    if place + 1 >= len(atoms) or atoms.text(atoms.after(place)) == "=":
        return False
    key = atoms[place + 1]
    is_template = "{" in key.text or "$" in key.text
    return key.kind != "literal" or is_template
