"""This package holds the prompts, the workflows and other packaged text, and renders those that are templates."""

from collections.abc import Callable, Mapping
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jinja2 import Environment, Template

Filters = Mapping[str, Callable[..., Any]]


def read(name: str) -> str:
    """Return the text of a packaged file."""
    return files(__name__).joinpath(name).read_text("utf-8")


def render(name: str, filters: Filters, /, **values: object) -> str:
    """Render a packaged Jinja template, in which a value is written <<name>>."""
    return load(name, filters).render(values)


def load(name: str, filters: Filters) -> "Template":
    """Return a packaged Jinja template, which may use these filters."""
    environment = _environment()
    environment.filters.update(filters)
    return environment.get_template(name)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    # Jinja's own {{ }} would collide with the ${{ }} of workflows.
    return Environment(
        loader=FunctionLoader(read),
        undefined=StrictUndefined,
        variable_start_string="<<",
        variable_end_string=">>",
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
