"""Commands for sessions and their trees."""

import os
from datetime import datetime

from nub_lsp.agent.changes.undo import UndoOperation
from nub_lsp.agent.commands.base import Command, confirm, table
from nub_lsp.agent.conversation import Conversation
from nub_lsp.core.display import counted
from nub_lsp.core.errors import UsageError
from nub_lsp.session import catalog, export, history, tree
from nub_lsp.session.nodes import MessageNode, number_of
from nub_lsp.workspace.disk import write_file
from nub_lsp.workspace.records import private_folder

EMPTY = "this session has no messages yet"


async def _new(conversation: Conversation, _: str) -> str:
    conversation.start_session()
    return "started a new session"


async def _sessions(conversation: Conversation, argument: str) -> str:
    match argument.split():
        case []:
            return _list(conversation)
        case ["delete", name]:
            return await _delete(conversation, name)
        case [name] | ["switch", name] if name != "delete":
            conversation.open_session(name)
            return f"switched to {conversation.session.id}: {conversation.session.title}"
    raise UsageError("usage: /sessions [ID | delete ID]")


def _list(conversation: Conversation) -> str:
    rows = [
        (
            each.id,
            f"{datetime.fromisoformat(each.time).astimezone():%Y-%m-%d %H:%M}",
            counted(each.nodes, "node"),
            each.title + "  ← current" * (each.id == conversation.session.id),
        )
        for each in catalog.summaries(conversation.sessions_folder)
    ]
    return table(rows) or "no sessions yet"


async def _delete(conversation: Conversation, name: str) -> str:
    path = catalog.locate(conversation.sessions_folder, name)
    if not await confirm(conversation, f"Delete session {path.stem} for good?", "Delete"):
        return "nothing was deleted"
    catalog.delete(path)
    if journal := conversation.journal:
        journal.forget(path.stem)
    if path.stem == conversation.session.id:
        conversation.start_session()
    return f"deleted session {path.stem}"


async def _tree(conversation: Conversation, _: str) -> str:
    return "\n".join(map(str, tree.rows(conversation.session))) or EMPTY


async def _branch(conversation: Conversation, node: str) -> str:
    if node:
        return _go_to(conversation, node)
    rows = tree.rows(conversation.session)
    parents = {row.parent for row in rows}
    tips = [row.model_copy(update={"indent": ""}) for row in rows if row.id not in parents]
    return "\n".join(map(str, tips)) or EMPTY


async def _rewind(conversation: Conversation, argument: str) -> str:
    words, taken_back = [word for word in argument.split() if word != "--files"], ""
    if len(words) > 1:
        raise UsageError("usage: /rewind [NODE] [--files]")
    if not words:
        request = next(filter(history.is_request, reversed(conversation.session.branch)), None)
        if not isinstance(request, MessageNode) or not request.parent:
            raise UsageError("there is no message to take back")
        words, taken_back = [request.parent], f"\nTaken back: {request.message.text}"
    node = conversation.session.find(words[0]).id
    if "--files" not in argument.split():
        return _go_to(conversation, node) + taken_back

    undoing = await UndoOperation.begin(conversation)
    entries = [entry for entry in undoing.in_effect if entry.node >= number_of(node)]
    if not await undoing.undo(entries):
        return "nothing was rewound"
    conversation.move_to(node)
    undoing.report("undid", tell_model=False)
    return f"going on from {node}{taken_back}"


def _go_to(conversation: Conversation, name: str) -> str:
    node, left = conversation.session.find(name), conversation.session.head
    conversation.move_to(node.id)
    return f"going on from {node.id}; files are unchanged, and /branch {left} leads back"


async def _export(conversation: Conversation, name: str) -> str:
    session, project = conversation.session, conversation.host.project()
    if not session.is_stored:
        raise UsageError(f"{EMPTY}; open another with /sessions")
    if name:
        path = project.absolute(name)
        if os.path.lexists(path) and not await confirm(conversation, f"Replace {path}?", "Replace"):
            return "nothing was exported"
    else:
        path = private_folder(project.records / "exports") / f"{session.id}.md"
    write_file(path.resolve(), export.markdown(session).encode())
    return f"exported to {project.name_of(path)}"


COMMANDS = (
    Command("/new", "start a new session", _new),
    Command("/sessions [ID | delete ID]", "list sessions, switch to one or delete one", _sessions),
    Command("/tree", "show this session's nodes", _tree),
    Command("/branch [NODE]", "list the ends of all branches, or go on from a node", _branch),
    Command(
        "/rewind [NODE] [--files]", "take back your last message, or all after a node", _rewind
    ),
    Command("/export [FILE]", "write this branch as Markdown", _export),
)
