"""`nightcrew run`"""

import click

from nightcrew.cli import options, run_summary
from nightcrew.cli.terminal import Terminal
from nightcrew.cli.watching import watching
from nightcrew.flows.chain import after_development
from nightcrew.flows.develop import develop, preview
from nightcrew.flows.project import Access, Project
from nightcrew.flows.run import Run


@click.command("run")
@click.argument("component", required=False)
@click.option("--dry-run", is_flag=True, help="List what would be taken, in order, and change nothing.")
@click.option("--max-iterations", metavar="N", help="Tasks to take in this run.")
@options.agent
@options.chain
@options.local
@options.json
@click.pass_obj
def command(
    terminal: Terminal, /, component: str | None, dry_run: bool, chain: bool, local: bool, **flags: object
) -> int:
    """Turn tasks into checked commits.

    Takes the ready tasks of COMPONENT, or of all components, by priority. An agent does each in a private
    clone, and the work lands only if the project's own checks pass on a clean checkout.

    \b
    Example:
      nightcrew run web --max-iterations 3
    """
    project = options.project(terminal, Access(local=local, online=not dry_run, as_bot=True), flags)
    names = project.components.select(component)
    if dry_run:
        run_summary.show_preview(terminal, *preview(project, names))
        return 0
    return run_and_report(terminal, project, names, chain=chain)


def run_and_report(terminal: Terminal, project: Project, names: list[str], *, chain: bool = False) -> int:
    with watching(terminal) as observer:
        run = Run(project, observer)
        summary = develop(run, names)
        started = after_development(run, names, summary) if chain else []
    run_summary.show(terminal, summary, started, run.logs if run.logs.exists() else None)
    return summary.exit_code
