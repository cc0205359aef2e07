"""Commands for what nub changed in files."""

import asyncio

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.changes import hunks
from nub_lsp.agent.changes.review import review
from nub_lsp.agent.changes.undo import UndoOperation
from nub_lsp.agent.commands.base import Command
from nub_lsp.agent.output import Diff, Output
from nub_lsp.config.places import real
from nub_lsp.core.errors import UsageError
from nub_lsp.workspace.changes import versions
from nub_lsp.workspace.changes.entries import by_path


async def _finish(agent: Agent, argument: str) -> str:
    from nub_lsp.agent.changes.finish import finish  # it loads all of code intelligence

    return await finish(agent, argument)


async def _diff(agent: Agent, scope: str) -> Output:
    if scope not in ("", "turn", "session", "all"):
        raise UsageError("usage: /diff [session]")
    undoing, project = (
        await UndoOperation.begin(agent, beside_a_turn=asyncio.current_task() is not agent.turn),
        agent.folder.project,
    )
    entries = undoing.in_effect if scope in ("session", "all") else next(iter(undoing.turns), [])
    diffs = [
        versions.diff(undoing.journal, project.name_of(path), each)
        for path, each in by_path(entries).items()
    ]
    text = "".join(diffs).removesuffix("\n")
    return Diff(text) if text else "no changes"


async def _undo(agent: Agent, _: str) -> str:
    return await (await UndoOperation.begin(agent)).undo_last_turn()


async def _redo(agent: Agent, _: str) -> str:
    undoing = await UndoOperation.begin(agent)
    if not await undoing.redo():
        return "nothing to redo"
    undoing.report("redid")
    return ""


async def _keep(agent: Agent, name: str) -> str:
    path = real(agent.folder.project.absolute(name)) if name else None
    marked = agent.folder.pending.hunks_of(path, None)
    hunks.keep(agent.folder, path, None)
    return "kept" if marked else "nothing there is marked"


COMMANDS = (
    Command(
        "/diff [session]", "show the last turn's changes, or the session's", _diff, only_shows=True
    ),
    Command("/undo", "take back the last turn's changes to files", _undo),
    Command("/redo", "reverse the last /undo", _redo),
    Command("/keep [FILE]", "clear the marks on nub's changes", _keep),
    Command(
        "/finish [REMARK]",
        "carry the change that you began by hand through the project",
        _finish,
        yields=True,
        is_message=True,
    ),
    Command(
        "/review [@FILE:LINES]",
        "have the uncommitted changes reviewed, or a file",
        review,
        is_message=True,
    ),
)
