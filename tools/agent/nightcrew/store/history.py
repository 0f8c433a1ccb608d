"""Reading the history, of which logs, records and stats are views."""

from collections.abc import Callable, Collection, Iterator

from pydantic import ValidationError

from nightcrew.model import layout
from nightcrew.model.event import Event
from nightcrew.store.store import Store, Tip


def events(
    store: Store, tip: Tip, names: Collection[str], warn: Callable[[str], None], *, containing: str = ""
) -> Iterator[tuple[str, Event]]:
    """With their components, a month at a time. With no names, those of all components.

    Only lines `containing` the text are parsed.
    """
    for path, entry in sorted(store.entries(tip).items()):
        component = layout.component_of(path)
        if not component or not path.endswith(".jsonl") or (names and component not in names):
            continue
        text = store.repository.read([entry.id])[entry.id].decode("utf-8-sig", errors="replace")
        for number, line in enumerate(text.split("\n"), 1):
            try:
                if containing in line and line.strip():
                    yield component, Event.model_validate_json(line)
            except ValidationError:
                warn(f"{path}, line {number:,}, is not an event, and is left out.")
