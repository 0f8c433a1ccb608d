"""Finding out whether an agent CLI would work, at no cost."""

import time
from collections.abc import Mapping
from pathlib import Path

from nightcrew.agents.adapter import Adapter
from nightcrew.errors import NeedsPerson
from nightcrew.model.secrets import Secrets
from nightcrew.model.text import one_line, plain
from nightcrew.system.process.supervised import Process

_SECONDS = 30


def check_key(adapter: Adapter, env: Mapping[str, str], secrets: Secrets, scratch: Path) -> str:
    """Says what is known of the key, or raises."""
    if not (probe := adapter.probe(scratch)):
        return "installed; only a run can try its key"
    said, deadline = b"", time.monotonic() + _SECONDS
    with Process(probe.argv, cwd=scratch, env={**env, **probe.env}, secrets=secrets, merge_stderr=True) as process:
        for output in process.output():
            said = (said + output.data)[-4000:] if output else said
            if time.monotonic() > deadline:
                process.stop()
    text = plain(said.decode(errors="replace"))
    if fault := adapter.fault(process.exit_code, text, worked=False):
        raise fault
    if process.exit_code:
        raise NeedsPerson(f"`{' '.join(probe.argv)}` failed. Run it by hand to see why. It said: {one_line(text, 400)}")
    return "installed, and it has a key or a login"
