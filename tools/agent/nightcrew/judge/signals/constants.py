"""This module finds the values that are written out in code, such as `[1, 2]`, `Some("a")` or `[]int{3}`."""

from itertools import islice

from nightcrew.judge.signals.atoms import CLOSERS, OPENERS, Atoms, Values

LARGEST_VALUE = 1000
"""A value of more atoms than this is not read."""
ENDS = frozenset({"\n", ";", ",", *CLOSERS})
"""One of these follows a value with which nothing is computed."""
KEYWORDS = frozenset({
    "if", "elif", "and", "or", "not", "in", "of", "return", "case", "when", "else", "assert", "range",
})  # fmt: skip
"""A bracket after one of these words is not a call."""

_PUNCTUATION = frozenset({"\n", ",", ":", "&", *OPENERS, *CLOSERS})
# These only give a value its type.
_WRAPPERS = frozenset({
    "Ok", "Some", "String", "from", "vec", "list", "tuple", "set", "frozenset", "Set", "Map", "List", "Arrays", "of",
    "asList", "Decimal", "BigInt", "JSON", "stringify", "Promise", "resolve", "Object", "freeze", "new", "const",
    "int", "int64", "float", "float64", "double", "string", "byte", "rune", "bool", "map", "any",
})  # fmt: skip
_TYPE_SIGNS = frozenset({".", "::", "!", "&", "<", ">"})
_CONVERSIONS = frozenset({"to_string", "to_owned", "into", "to_vec"})
_FEWEST_USES = 10
_LONGEST_TYPE = 12
_LONGEST_ANNOTATION = 16


def value_end(atoms: Atoms, start: int) -> int | None:
    """Return the place after the value that is written out at `start`, or None if there is none."""
    place = _after_type(atoms, start)
    if place >= len(atoms):
        return None
    if atoms[place].values:
        is_converted = atoms.text(place + 1) == "." and atoms.text(place + 2) in _CONVERSIONS
        return place + (5 if is_converted else 1)
    end = atoms.after(place)
    if atoms.text(place) not in OPENERS or not 2 <= end - place <= LARGEST_VALUE:
        return None
    return end if all(_is_data(atoms, inner) for inner in range(place, end)) else None


def value_start(atoms: Atoms, end: int) -> int | None:
    """Return the place of the value that is written out just before `end`, or None if there is none."""
    if end < 1:
        return None
    last = atoms[end - 1]
    start = last.partner if last.text in CLOSERS else end - 1
    if start < 0 or value_end(atoms, start) != end:
        return None
    before = atoms.text(start - 1)
    is_applied = atoms.is_name(start - 1) or before in CLOSERS
    if last.text in CLOSERS and is_applied and before not in KEYWORDS:
        # These are the arguments of a call, or an index.
        return None
    return start


def resolve_constants(atoms: Atoms) -> None:
    """Give each name the value that was last assigned to it, so that a literal cannot hide behind a name."""
    known: dict[str, Values] = {}
    # A long constant that is used very often must not make the text many times larger.
    room = len(atoms) + LARGEST_VALUE * _FEWEST_USES
    for place, atom in enumerate(atoms):
        if atom.kind != "name" or atoms.text(place - 1) == ".":
            continue
        start = assigned_value(atoms, place)
        if start is not None:
            end = value_end(atoms, start)
            is_constant = end is not None and atoms.text(end) in ENDS
            values = atoms.values(start, end) if end and is_constant else ()
            known[atom.text] = values if len(values) <= LARGEST_VALUE else ()
        elif atoms.text(place + 1) in ("+=", "-=", "*=", "/=", "in", "of"):
            known.pop(atom.text, None)
        elif atoms.text(place + 1) not in ("(", "[", ".", "="):
            values = known.get(atom.text, ())
            if len(values) <= room:
                atom.values = values
                room -= len(values)


def assigned_value(atoms: Atoms, name: int) -> int | None:
    """Return the place of what a statement assigns to the name at a place, or None if it assigns nothing."""
    parent = atoms[name].parent
    if atoms.text(parent) == "(" and atoms.text(parent - 1) not in ("const", "var"):
        # This is a named argument, or a parameter with its default.
        return None
    if atoms.text(name + 1) in ("=", ":="):
        return name + 2
    if atoms.text(name + 1) == ":":
        for place in islice(range(name + 2, len(atoms)), _LONGEST_ANNOTATION):
            if atoms.text(place) in ("=", "\n"):
                return place + 1 if atoms.text(place) == "=" else None
    return None


def _after_type(atoms: Atoms, start: int) -> int:
    """Return the place after the words that say which type a value has."""
    place = start
    while place < start + _LONGEST_TYPE:
        text = atoms.text(place)
        is_go_type = text == "[" and atoms.text(place + 1) == "]" and _continues_type(atoms, place + 2)
        is_go_key = text == "[" and atoms.text(place - 1) == "map"
        if is_go_type or is_go_key:
            place = atoms.after(place)
        elif text in _WRAPPERS or text in ("&", "<") or (text in _TYPE_SIGNS and place > start):
            place += 1
        else:
            break
    return place


def _continues_type(atoms: Atoms, place: int) -> bool:
    return atoms.text(place) == "[" or atoms.text(place) in _WRAPPERS


def _is_data(atoms: Atoms, place: int) -> bool:
    atom = atoms[place]
    is_field = atom.kind == "name" and atoms.text(place + 1) == ":"
    return bool(atom.values) or atom.text in _PUNCTUATION or atom.text in _WRAPPERS or is_field
