"""This module finds the adapter for a value of `cli`. It is the class of that name, in the module of that name."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from nightcrew.agents.adapter import Adapter
from nightcrew.config.agent_selector import AgentSpec


def adapter_for(agent_spec: AgentSpec, root: Path, environ: Mapping[str, str]) -> Adapter:
    """Return a new adapter for an agent. `root` is the user's checkout."""
    module = import_module(f"nightcrew.agents.{agent_spec.cli}")
    adapter_class = getattr(module, agent_spec.cli.capitalize())
    adapter: Adapter = adapter_class(agent_spec, root, environ)
    return adapter
