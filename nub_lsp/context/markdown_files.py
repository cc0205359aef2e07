"""Finds the Markdown files in a folder of rules or commands, and says what is left out."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from nub_lsp.config.places import claude_home, config_home, real

MAX_ENTRIES = 2_000  # below one folder
NOT_SHAREABLE = "it is denied, or links to a file outside the project"


class LeftOut(NamedTuple):
    path: Path
    reason: str
    is_fault: bool = True  # a fault is warned of; the rest is only listed when the user asks


def users_folders(kind: str, names: Iterable[str]) -> list[Path]:
    """List the user's own folders of skills or of agents, the winning ones first.

    `names` are those that a project may have, which count in the home folder too.
    """
    in_home = [Path.home() / name for name in names]
    return list(dict.fromkeys([config_home() / kind, *in_home, claude_home() / kind]))


def files_below(
    folder: Path, may_enter: Callable[[Path], bool], leave_out: Callable[[LeftOut], None]
) -> list[Path]:
    """List the files at any depth, by name. Links are followed, but into no folder twice."""

    def unreadable(error: OSError) -> None:
        leave_out(LeftOut(Path(error.filename), f"it cannot be read ({error.strerror})"))

    if not os.path.isdir(folder):
        return []
    found: list[Path] = []
    entered: set[Path] = set()
    for name, subfolders, files in os.walk(folder, onerror=unreadable, followlinks=True):
        parent = Path(name)
        if real(parent) in entered:
            subfolders.clear()
        elif not may_enter(parent):
            subfolders.clear()
            leave_out(LeftOut(parent, NOT_SHAREABLE))
        else:
            entered.add(real(parent))
            found += [parent / file for file in files if not file.startswith(".")]
        if len(found) + len(entered) > MAX_ENTRIES:
            leave_out(LeftOut(folder, f"only its first {MAX_ENTRIES:,} entries are read"))
            break
    return sorted(found)[:MAX_ENTRIES]
