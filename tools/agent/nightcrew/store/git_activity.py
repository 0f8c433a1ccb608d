"""This module tells what a person is in the middle of in their checkout, during which its branch must not move."""

from pathlib import Path

from nightcrew.system.git.repository import Repository

# Git keeps one of these in the work tree's git directory until the operation has ended.
_OPERATIONS = {
    "rebase-apply/applying": "`git am`",
    "rebase-apply": "a rebase",
    "rebase-merge": "a rebase",
    "MERGE_HEAD": "a merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "sequencer/todo": "a cherry-pick or a revert",
    "BISECT_LOG": "a bisect",
}
# A rebase or a bisect detaches HEAD, and notes here which branch it will return to.
_BRANCH_NOTES = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")
_WRITING_COMMANDS = (
    "add", "am", "checkout", "cherry-pick", "commit", "merge", "mv", "pull", "rebase", "reset", "restore", "revert",
    "rm", "stash", "switch",
)  # fmt: skip
_OPTIONS_WITH_A_VALUE = ("-c", "-C", "--git-dir", "--work-tree", "--namespace", "--config-env")
_HOOKS_AT_THE_END = ("post-commit", "post-merge", "post-checkout", "post-rewrite")
_MESSAGE_FILE = "COMMIT_EDITMSG"


def unfinished_operation(repository: Repository) -> str:
    """Say which operation of several steps is under way, such as a rebase. The answer is empty if none is."""
    for name, operation in _OPERATIONS.items():
        if (repository.git_dir / name).exists():
            return f"{operation} is under way"
    return ""


def returns_to(repository: Repository, branch: str) -> bool:
    """Say whether a rebase or a bisect has left this branch for now, and counts on finding it unmoved."""
    for name in _BRANCH_NOTES:
        note = repository.git_dir / name
        if note.is_file() and note.read_text(errors="replace").strip().removeprefix("refs/heads/") == branch:
            return True
    return False


def running_command(repository: Repository) -> str:
    """Say which command is writing to the checkout now. The answer is empty if none is.

    A plain `git commit` holds no lock while its editor or its hooks run, so only the process gives it away.
    """
    from nightcrew.system.process.commands import running_commands  # psutil is slow to import.

    for command in running_commands(lambda argv: bool(_writing_command(argv) or _message_file(argv))):
        name = _writing_command(command.argv)
        if not name:
            if (command.cwd / _message_file(command.argv)).resolve() == repository.git_dir / _MESSAGE_FILE:
                return "a commit message is being written"
        # Git works from the top of the work tree, wherever it was started.
        elif command.cwd == repository.root and not any(map(_is_final_hook, command.descendants)):
            return f"`git {name}` is running"
    return ""


def _writing_command(argv: list[str]) -> str:
    """Return the subcommand of a git that changes the index or the branch, or else an empty string."""
    if Path(argv[0]).name != "git":
        return ""
    arguments = iter(argv[1:])
    for argument in arguments:
        if argument in _OPTIONS_WITH_A_VALUE:
            next(arguments, None)
        elif not argument.startswith("-"):
            return argument if argument in _WRITING_COMMANDS else ""
    return ""


def _message_file(argv: list[str]) -> str:
    return next((argument for argument in argv[1:] if argument.endswith(_MESSAGE_FILE)), "")


def _is_final_hook(argv: list[str]) -> bool:
    """Say whether this is a hook that git runs once its work is done. Such a hook may well call nightcrew."""
    return any(Path(argument).name in _HOOKS_AT_THE_END for argument in argv[:2])
