"""This module finds out whether an agent CLI would work, at no cost."""

from collections.abc import Mapping
from pathlib import Path

from nightcrew.agents.adapter import Adapter
from nightcrew.errors import NeedsPerson
from nightcrew.model.secrets import Secrets
from nightcrew.model.text import one_line
from nightcrew.system.process.supervised import Process

_SECONDS = 30


def check_key(adapter: Adapter, env: Mapping[str, str], secrets: Secrets, scratch: Path) -> str:
    """Return what is known of the CLI's key, or raise if it would not work."""
    probe = adapter.probe(scratch)
    if not probe:
        return "installed; only a run can try its key"
    with Process(probe.argv, cwd=scratch, env={**env, **probe.env}, secrets=secrets, merge_stderr=True) as process:
        output, _ = process.last_output(4000, _SECONDS)
    fault = adapter.fault(process.exit_code, output, worked=False)
    if fault:
        raise fault
    if process.exit_code:
        command = " ".join(probe.argv)
        raise NeedsPerson(f"`{command}` failed. Run it by hand to see why. It said: {one_line(output, 400)}")
    return "installed, and it has a key or a login"
