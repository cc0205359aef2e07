"""Commands for what nub changed in files."""

import asyncio
import os
from pathlib import Path

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.changes import hunks, undo_commands
from nub_lsp.agent.changes.all_comments import do_comments
from nub_lsp.agent.changes.review import review
from nub_lsp.agent.changes.undo import UndoOperation
from nub_lsp.agent.changes.undo_report import shortened
from nub_lsp.agent.commands.base import Command
from nub_lsp.agent.output import Diff, Output, Table
from nub_lsp.config.places import real
from nub_lsp.core.display import counted
from nub_lsp.core.errors import NubError, UsageError
from nub_lsp.workspace.changes import versions
from nub_lsp.workspace.changes.entries import by_path

NOT_MARKED = "nothing there is marked"


async def _finish(agent: Agent, argument: str) -> str:
    from nub_lsp.agent.changes.finish import finish  # it loads all of code intelligence

    return await finish(agent, argument)


async def _diff(agent: Agent, scope: str) -> Output:
    if scope not in ("", "turn", "session", "all"):
        raise UsageError("usage: /diff [session]")
    project = agent.folder.project
    is_beside_a_turn = asyncio.current_task() is not agent.turn
    undoing = await UndoOperation.begin(agent, beside_a_turn=is_beside_a_turn)
    entries = undoing.in_effect if scope in ("session", "all") else next(iter(undoing.turns), [])
    diffs = [
        versions.diff(undoing.journal, project.name_of(path), each)
        for path, each in by_path(entries).items()
    ]
    text = "".join(diffs).removesuffix("\n")
    return Diff(text) if text else "no changes"


async def _undo(agent: Agent, _: str) -> str:
    return await undo_commands.undo(agent)


async def _redo(agent: Agent, _: str) -> str:
    return await undo_commands.redo(agent)


async def _changes(agent: Agent, _: str) -> Output:
    pending, project = agent.folder.pending, agent.folder.project
    await pending.check()
    rows = []
    for file in pending.shown.files:
        name = project.name_of(Path(file.path))
        if file.moved_from:
            name = f"{project.name_of(Path(file.moved_from))} → {name}"
        rows.append((file.kind, name, counted(len(file.hunks), "hunk") if file.hunks else ""))
    return Table(rows) if rows else "no changes are under review"


async def _keep(agent: Agent, name: str) -> str:
    return "kept" if await hunks.keep(agent.folder, _path(agent, name), None) else NOT_MARKED


async def _revert(agent: Agent, name: str) -> str:
    path = _path(agent, name)
    pending = agent.folder.pending
    operation = await hunks.revert(agent, path, None)
    agent.show("\n".join(shortened([f"reverted {each}" for each in operation.reverted])))
    if operation.problems:
        raise NubError("\n".join(shortened(operation.problems)))
    if operation.reverted:
        return ""
    if path and not pending.chosen(path, None):
        return f"{name} has no changes under review; /changes lists the files that have"
    return "nothing was reverted"


def _path(agent: Agent, name: str) -> Path | None:
    """Return the named path. A link that nub made is under review itself, so it is not followed."""
    if not name:
        return None
    path = agent.folder.project.absolute(name)
    if path not in agent.folder.pending.views and not os.path.lexists(path):
        # It may be spelt as in a message, which is also what completion offers.
        path = agent.folder.project.absolute(name.removeprefix("@").strip("\"'") or name)
    return real(path.parent) / path.name if path in agent.folder.pending.views else real(path)


COMMANDS = (
    Command(
        "/diff [session]", "show the last turn's changes, or the session's", _diff, only_shows=True
    ),
    Command("/undo", "take back the last turn's changes to files", _undo),
    Command("/redo", "reverse the last /undo", _redo),
    Command(
        "/changes",
        "list nub's changes that are under review",
        _changes,
        is_replaceable=True,
        only_shows=True,
    ),
    Command("/keep [FILE]", "keep the changes under review, or those of a file", _keep),
    Command(
        "/revert [FILE]",
        "put the old text back, in all files or in one",
        _revert,
        is_replaceable=True,
    ),
    Command(
        "/finish [REMARK]",
        "carry the change that you began by hand through the project",
        _finish,
        is_replaceable=True,
        is_message=True,
    ),
    Command(
        "/comments [REMARK]",
        "have all `nub:` comments of the project carried out",
        do_comments,
        is_replaceable=True,
        is_message=True,
    ),
    Command(
        "/review [BRANCH | @FILE:LINES]",
        "have the uncommitted changes reviewed, a branch's, or a file",
        review,
        is_message=True,
    ),
)
