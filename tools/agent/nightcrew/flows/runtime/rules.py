"""A project's settings give the rules that every change must keep."""

from nightcrew.flows.project import Project
from nightcrew.judge.policy import Policy
from nightcrew.judge.protection import Protection


def policy_of(project: Project) -> Policy:
    """Return the project's policy. This raises if a pattern in `protect` is invalid."""
    settings = project.settings
    protection = Protection(project.root, project.components, settings.protect, settings.notify)
    return Policy(
        project.repository,
        project.components,
        protection,
        project.secrets,
        settings.limits.max_file_size,
        settings.limits.max_new_files,
    )
