"""One worker at a time may change shared components.

The lock hangs on a task's claim, and so ends with it: by release, expiry, a known death, or a person's edit.
"""

from typing import Annotated

from pydantic import Field

from nightcrew.model.document import FORMAT_VERSION, SPARSE, Document
from nightcrew.model.lease import Lease
from nightcrew.model.task import TaskRef


class GlobalLock(Document):
    """ai_docs/agent/global_lock.json"""

    version: int = FORMAT_VERSION
    task: Annotated[str, SPARSE] = ""
    """The task whose worker holds the lock, as COMPONENT/ID. It counts only while that task's claim does."""
    lease: Annotated[Lease | None, SPARSE] = None
    """A copy of that claim."""
    waiting: Annotated[list[str], SPARSE] = Field(default_factory=list)
    """Claimed tasks whose work touches a shared component, in the order in which they get the lock."""

    @property
    def queue(self) -> list[str]:
        return [name for name in (self.task, *self.waiting) if name]

    def leave(self, ref: TaskRef) -> None:
        self.waiting = [name for name in self.waiting if name != str(ref)]
        if self.task == str(ref):
            self.task, self.lease = "", None
