"""The adapter for each value of `cli`: the class of that name, in the module of that name."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from nightcrew.agents.adapter import Adapter
from nightcrew.config.agent_selector import AgentSpec


def adapter_for(choice: AgentSpec, root: Path, environ: Mapping[str, str]) -> Adapter:
    module = import_module(f"nightcrew.agents.{choice.cli}")
    adapter: Adapter = getattr(module, choice.cli.capitalize())(choice, root, environ)
    return adapter
