"""This is `nightcrew task move`, which gives the tasks of a former component to one that the config has."""

from nightcrew.errors import NeedsPerson
from nightcrew.flows.project import Project
from nightcrew.flows.runtime.liveness import Liveness
from nightcrew.model import layout
from nightcrew.model.moving_tasks import NewRefs, move_all
from nightcrew.model.state import State
from nightcrew.model.task import TaskRef
from nightcrew.model.text import did_you_mean, listed
from nightcrew.store.store import Store, Transaction


def move_tasks(project: Project, old: str, typed_new: str) -> NewRefs:
    """Move a former component's tasks, with their goals, specs, notes and history. Return their new refs."""
    new = project.components.named(typed_new).name
    state = project.sync.start_writing()
    claimant = Liveness(project).claimant(state, project.settings.limits.stale_after)

    def move(transaction: Transaction) -> NewRefs:
        state = transaction.state
        _require_former_component(project, state, old)
        for ref, lease in state.claims():
            if ref.component == old and claimant.respects(lease, state.now):
                advice = f"Wait for that run, or free the task with `nightcrew unlock {ref}`."
                raise NeedsPerson(f"{lease.holder.name} is working on {ref}.", advice=advice)
        new_refs = move_all(state, old, new)
        _move_files(project.store, transaction, old, new, new_refs)
        return new_refs

    return project.store.transact(f"move the tasks of {old} to {new}", move)


def _require_former_component(project: Project, state: State, name: str) -> None:
    if name in project.components.names:
        advice = f"Rename it or remove it in {layout.CONFIG} first."
        raise NeedsPerson(f"{name} is still a component.", advice=advice)
    former = [other for other in state.components if other not in project.components.names]
    if name not in former:
        advice = f"The former components are: {listed(former) or 'none'}."
        raise NeedsPerson(f"There are no tasks of {name}.{did_you_mean(name, former)}", advice=advice)


def _move_files(store: Store, transaction: Transaction, old: str, new: str, new_refs: NewRefs) -> None:
    """Move the state files that are not JSON, and remove the others."""
    tip = transaction.tip
    specs = {layout.spec(*ref): layout.spec(*moved) for ref, moved in new_refs.items()}
    ids_stay = all(moved == TaskRef(new, ref.id) for ref, moved in new_refs.items())
    for path, entry in store.entries(tip).items():
        if layout.component_of(path) != old:
            continue
        if path in specs:
            transaction.files[specs[path]] = entry
        elif path == layout.progress(old) or (layout.is_history(path) and ids_stay):
            new_path = path.replace(f"{layout.FOLDER}/{old}/", f"{layout.FOLDER}/{new}/", 1)
            parts = [store.read(tip, path), store.read(tip, new_path)]
            transaction.files[new_path] = b"".join(part.rstrip() + b"\n" for part in parts if part.strip())
        elif not path.endswith(".json"):
            # This is a spec of no task, or a history whose ids would name other tasks in the new component.
            continue
        transaction.files[path] = None
