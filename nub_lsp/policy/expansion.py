"""Works out where each part of a plain script may run, and what its globs stand for there."""

import glob
import os
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from nub_lsp.platform.paths import from_shell
from nub_lsp.policy.script import Part, Script

MAX_FOLDERS = 32  # each `cd` doubles the places where a command may be
MAX_MATCHES = 2_000
MAX_WILD_LEVELS = 4


class Placed(NamedTuple):
    """A simple command in one of the folders where it may run."""

    part: Part
    folder: Path
    words: list[str]  # with its globs expanded
    matches: list[str]  # the words that came from a glob


def place(script: Script, cwd: Path) -> list[Placed] | None:
    """Return each part in each of its folders, or None where that cannot be told."""
    if not script.plain or len(folders_visited(script, cwd)) >= MAX_FOLDERS:
        return None
    placed = []
    anywhere = current = [cwd]
    previous = ";"
    for part in script.parts:
        for folder in current:
            if not (command := _expanded(part, folder)):
                return None
            placed.append(command)
        if reached := _folders_reached(part, current):
            anywhere = list(dict.fromkeys([*anywhere, *reached]))
            # Only `cd X &&` makes sure that what follows runs in X.
            is_certain = part.then == "&&" and previous not in ("|", "|&", "||")
            current = reached if is_certain else anywhere
        if part.then not in ("&&", "|", "|&"):
            current = anywhere
        previous = part.then
    return placed


def folders_visited(script: Script, cwd: Path) -> list[Path]:
    """Return every folder that the script may be in, as any `cd` may fail or be skipped."""
    folders = [cwd]
    for part in script.parts:
        if len(folders) < MAX_FOLDERS:
            folders = list(dict.fromkeys([*folders, *_folders_reached(part, folders)]))
    return folders


def _folders_reached(part: Part, folders: list[Path]) -> list[Path]:
    if part.words[:1] not in (("cd",), ("pushd",), ("popd",)):
        return []
    target = part.words[-1]
    if len(part.words) == 1 or target.startswith("-") or any(part.globs):
        return [Path("/")]  # only the shell knows where these lead
    forms = dict.fromkeys((from_shell(target), os.path.expanduser(from_shell(target))))
    reached = [folder / form for folder in folders for form in forms]
    # The shell takes `link/..` for the folder that holds the link.
    shortened = [Path(os.path.normpath(folder)) for folder in reached]
    return list(dict.fromkeys([*reached, *shortened]))


def _expanded(part: Part, folder: Path) -> Placed | None:
    command = Placed(part, folder, [], [])
    for word, pattern in zip(part.words, part.globs, strict=True):
        matches = _matches(from_shell(pattern), folder) if pattern else []
        if matches is None:
            return None
        command.words.extend(matches or [word])
        command.matches.extend(matches)
    return command


def _matches(pattern: str, folder: Path) -> list[str] | None:
    wild_levels = [level for level in pattern.split("/") if "*" in level or "?" in level]
    # Before version 5.2, bash lets `.*` match the folder above.
    may_climb = any(level.startswith(".") and fnmatchcase("..", level) for level in wild_levels)
    if may_climb or len(wild_levels) > MAX_WILD_LEVELS:
        return None
    matches = sorted(islice(glob.iglob(pattern, root_dir=folder), MAX_MATCHES + 1))
    if len(matches) > MAX_MATCHES:
        return None
    if "?" in pattern:  # in the C locale it stands for a byte, and not for a character
        by_bytes = glob.iglob(os.fsencode(pattern), root_dir=os.fsencode(folder))
        if any(os.fsdecode(name) not in matches for name in by_bytes):
            return None
    return matches
