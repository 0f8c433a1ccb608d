"""One worker at a time may change shared components.

The lock hangs on a task's claim, and so ends with it: by release, expiry, a known death, or a person's edit.
"""

from typing import Annotated

from pydantic import Field

from nightcrew.model.document import FORMAT_VERSION, SPARSE, Document
from nightcrew.model.lease import Lease
from nightcrew.model.task import TaskRef


class GlobalLock(Document):
    """The file ai_docs/agent/global_lock.json says who may change shared components, and who waits to."""

    version: int = FORMAT_VERSION
    task: Annotated[str, SPARSE] = ""
    """The worker of this task, written COMPONENT/ID, holds the lock. It counts only while the task's claim does."""
    lease: Annotated[Lease | None, SPARSE] = None
    """This is a copy of that claim."""
    waiting: Annotated[list[str], SPARSE] = Field(default_factory=list)
    """These claimed tasks have work that touches a shared component, and get the lock in this order."""

    @property
    def queue(self) -> list[str]:
        """The queue is the task that holds the lock, and then those that wait for it."""
        return [name for name in (self.task, *self.waiting) if name]

    def leave(self, ref: TaskRef) -> None:
        """Take a task out of the queue, and free the lock if the task holds it."""
        self.waiting = [name for name in self.waiting if name != str(ref)]
        if self.task == str(ref):
            self.task = ""
            self.lease = None
