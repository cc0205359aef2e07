"""Takes a moved folder back whole, with what nub keeps no copies of, such as `.env` or `.git`."""

import contextlib
import os
from collections.abc import Container
from pathlib import Path

from nub_lsp.platform.birth_time import birth_time_ns
from nub_lsp.workspace.changes.undo_plan import Plan, Step


def remove_folder(plan: Plan, step: Step) -> None:
    """Remove a folder whose journalled files have gone. It stays if others cannot leave it."""
    try:
        if destination := _destination(plan, step):
            carry_over(step.path, destination, step.entries[-1].time_ns, staying=plan.steps)
        step.path.rmdir()
    except OSError:
        step.stays = os.path.lexists(step.path)


def _destination(plan: Plan, step: Step) -> Path | None:
    """Follow the folder's moves to where the plan has just put it."""
    passed: set[Path] = set()
    while (origin := step.entries[-1].origin) and origin in plan.steps and origin not in passed:
        passed.add(origin)
        step = plan.steps[origin]
        if step.wanted.kind == "folder":
            is_real = os.path.realpath(origin) == str(origin)
            return origin if is_real and not step.refusal else None
    return None


def carry_over(folder: Path, destination: Path, moved_ns: int, staying: Container[Path]) -> None:
    """Move what was in the folder when it was moved, and overwrite nothing."""
    for path in list(folder.iterdir()):
        born_ns = birth_time_ns(str(path))
        came_along = path not in staying and born_ns is not None and born_ns <= moved_ns
        if came_along and not os.path.lexists(destination / path.name):
            with contextlib.suppress(OSError):
                path.rename(destination / path.name)
