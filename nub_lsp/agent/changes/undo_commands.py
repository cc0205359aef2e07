"""Chooses what `/undo`, `/redo` and `/rewind --files` act on."""

import contextlib
from collections.abc import AsyncIterator
from datetime import datetime

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.changes.undo import NOTHING_TO_UNDO, UndoOperation
from nub_lsp.agent.confirming import confirm
from nub_lsp.agent.opening import open_agent
from nub_lsp.core.display import one_line
from nub_lsp.session import catalog
from nub_lsp.session.nodes import Node, number_of


async def undo(agent: Agent) -> str:
    undoing = await UndoOperation.begin(agent)
    outcome = await undoing.undo_last_turn()
    if outcome == NOTHING_TO_UNDO:
        async with _offer_another_session(undoing, agent, "Undo") as other:
            if other:
                return await other.undo_last_turn()
    return outcome


async def redo(agent: Agent) -> str:
    undoing = await UndoOperation.begin(agent)
    if await undoing.redo_last_undo():
        undoing.report("redid")
        return ""
    async with _offer_another_session(undoing, agent, "Redo") as other:
        if other and await other.redo_last_undo():
            other.report("redid")
            return ""
    return "nothing to redo"


async def rewind_files(agent: Agent, node: Node) -> bool:
    """Go to a node, and make the files as they were there. Return False if the user declines.

    On another branch, that also puts back what was undone when the user left that branch.
    """
    undoing = await UndoOperation.begin(agent)
    number = number_of(node.id)
    earlier = _numbers_before(agent, node)
    time_ns = datetime.fromisoformat(node.time).timestamp() * 10**9
    on_this_branch = {number_of(each.id) for each in agent.session.branch}
    to_undo = [
        entry
        for entry in undoing.in_effect
        if entry.node >= number or (entry.node not in earlier and entry.time_ns > time_ns)
    ]
    to_redo = [
        entry
        for entry in undoing.entries
        if entry.undone > 0 and entry.node in earlier - on_this_branch and entry.time_ns > time_ns
    ]
    if not await undoing.undo(to_undo):
        return False
    agent.move_to(node.id)
    undoing.report("undid", tell_model=False)
    if to_redo:
        redoing = await UndoOperation.begin(agent)
        await redoing.redo(to_redo)
        redoing.report("redid", tell_model=False)
    return True


def _numbers_before(agent: Agent, node: Node) -> set[int]:
    numbers = set()
    while node.parent and (parent := agent.session.nodes.get(node.parent)):
        numbers.add(number_of(parent.id))
        node = parent
    return numbers


@contextlib.asynccontextmanager
async def _offer_another_session(
    own: UndoOperation, agent: Agent, verb: str
) -> AsyncIterator[UndoOperation | None]:
    """Offer the latest turn of another session, as the list of changes outlasts a session.

    It takes a person's own answer, so `--yes` never reaches into another session.
    """
    folder = agent.folder
    session_id = own.journal.latest_session(other_than=agent.id, undone=verb == "Redo")
    await folder.pending.check()
    is_relevant = verb == "Redo" or folder.pending.listing.files
    summaries = catalog.summaries(folder.sessions_folder) if session_id and is_relevant else []
    summary = next((each for each in summaries if each.id == session_id), None)
    running = {each.id for each in folder.agents if each.turn}
    if not summary or summary.id in running or agent.flags.yes or not agent.user.can_answer:
        yield None
        return
    title = one_line(summary.title, 60)
    question = f'This session has nothing to {verb.lower()}. {verb} in the session "{title}"?'
    if not await confirm(agent, question, verb):
        yield None
        return
    owner = open_agent(folder, catalog.locate(folder.sessions_folder, summary.id))
    try:
        yield await UndoOperation.begin(agent, owner)
    finally:
        if not owner.turn:
            owner.session.release()
