"""This module finds the file in which an agent answered, also under a near name or in another folder, and reads it."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from nightcrew.model import reading
from nightcrew.model.result import Result
from nightcrew.model.result_reading import read_result
from nightcrew.model.text import listed, plain
from nightcrew.system.files import remove
from nightcrew.system.git.checkout import ANSWERS, Checkout

_RESULT = "result.json"
_LEAST_SIMILARITY = 0.8
# No agent answers in these, and they may hold a great many folders.
_NOT_SEARCHED = (".git", "node_modules", ".venv", "venv", ".tox", "target", "__pycache__", ".dart_tool", ".cache")
_HOW_TO_ANSWER = (
    f"Write your answer again as one JSON object, in {ANSWERS}/{_RESULT} at the root of the clone and nowhere else. "
    "If you cannot finish, give the question as a string under `blocked`. If the task is done, leave that key out."
)


@dataclass(frozen=True)
class Answer:
    """This is what the coding agent answered."""

    result: Result | None
    """This is None if the agent wrote no file."""
    objection: str = ""
    """This tells the agent what could not be read, and how to write it. Work with an objection must not land."""


def read_answer(clone: Checkout, component_path: str, new_paths: Collection[str] = ()) -> Answer:
    """Return the coding agent's answer as it was meant, or with an objection if that is unclear.

    `new_paths` are the files that the agent added. One of them may be an answer that missed its folder.
    """
    paths = _answer_files(clone.path, _RESULT)
    paths += _result_files_outside_folder(clone.path, component_path, new_paths)
    if not paths:
        return Answer(None)
    try:
        results = [read_result(_shown(clone.path, path), _read(clone.path, path)) for path in paths]
    except reading.BadFile as error:
        return _objection(error.problem)
    if any(result != results[0] for result in results):
        return _objection(f"{listed(_shown(clone.path, path) for path in paths)} disagree.")
    return Answer(results[0])


def find_answer(clone: Checkout, name: str) -> bytes | None:
    """Return the content of a planner's or a reviewer's file, or None unless it is clear which file that is."""
    data = clone.answer(name, reading.MAX_BYTES + 1)
    if data is not None:
        return data
    paths = _answer_files(clone.path, name)
    try:
        contents = {_read(clone.path, path) for path in paths}
    except reading.BadFile:
        return None
    return contents.pop() if len(contents) == 1 else None


def clear_answers(clone: Checkout) -> None:
    """Remove the answers of earlier agents, wherever they are, and make the folder for the next one."""
    for path in list(_files_in_answer_folders(clone.path)):
        if not path.parent.is_symlink():
            remove(path)
    remove(clone.path / ANSWERS)
    (clone.path / ANSWERS).mkdir()


def _objection(problem: str) -> Answer:
    return Answer(Result(), f"Your answer cannot be read. {problem} {_HOW_TO_ANSWER}")


def _answer_files(root: Path, name: str) -> list[Path]:
    """Return the files that may be meant as `name`, from every folder for answers in the clone."""
    stem = name.removesuffix(".json")
    stems = [stem, "answer", "response"]
    json_files = []
    other_files = []
    for path in _files_in_answer_folders(root):
        own_stem = path.name.lower().lstrip(".").partition(".")[0]
        is_named_alike = bool(get_close_matches(own_stem, stems, cutoff=_LEAST_SIMILARITY))
        is_json = path.suffix.lower().startswith(".json")
        if own_stem == "blocked" or (is_named_alike and is_json):
            json_files.append(path)
        elif is_named_alike or (is_json and stem in own_stem) or path.name.lower() == "status.json":
            other_files.append(path)
    # Beside a proper answer, a file such as results.txt is only the agent's scrap paper.
    return sorted(json_files or other_files)


def _files_in_answer_folders(root: Path) -> Iterator[Path]:
    for parent, folders, _ in os.walk(root):
        folders[:] = [folder for folder in folders if folder not in _NOT_SEARCHED]
        for folder in folders:
            if folder.lower() == ANSWERS:
                yield from Path(parent, folder).glob("*")


def _result_files_outside_folder(root: Path, component_path: str, new_paths: Collection[str]) -> list[Path]:
    """Return the new files such as web/result.json that say `blocked`. Any other may be a part of the work."""
    names = (_RESULT, f"nightcrew/{_RESULT}", f"{ANSWERS}.json", f"{ANSWERS}-{_RESULT}", f"{ANSWERS}_{_RESULT}")
    likely = {root / name for name in names} | {root / component_path / name for name in names}
    return [root / path for path in new_paths if root / path in likely and _says_blocked(root, root / path)]


def _says_blocked(root: Path, path: Path) -> bool:
    try:
        return bool(read_result(path.name, _read(root, path)).blocked)
    except reading.BadFile:
        return False


def _read(root: Path, path: Path) -> bytes:
    """Return a file's content. A link could lead out of the clone, and a pipe would never end, so both raise."""
    if os.path.realpath(path) != str(root.resolve() / path.relative_to(root)) or not path.is_file():
        raise reading.BadFile(_shown(root, path), "it is not a plain file.")
    try:
        with path.open("rb") as file:
            return file.read(reading.MAX_BYTES + 1)
    except OSError as error:
        raise reading.BadFile(_shown(root, path), f"{error.strerror}.") from None


def _shown(root: Path, path: Path) -> str:
    return plain(str(path.relative_to(root)))
