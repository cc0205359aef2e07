"""Commands for sessions and their trees."""

import os
from datetime import datetime

from nub_lsp.agent.agent import Agent, new_agent, open_agent
from nub_lsp.agent.changes.undo import UndoOperation
from nub_lsp.agent.commands.base import Command, Switch, confirm
from nub_lsp.agent.output import Output, Table
from nub_lsp.core.display import counted
from nub_lsp.core.errors import UsageError
from nub_lsp.session import catalog, export, history, tree
from nub_lsp.session.nodes import MessageNode, number_of
from nub_lsp.workspace.disk import write_file
from nub_lsp.workspace.records import private_folder

EMPTY = "this session has no messages yet"


def _switch_to_new(agent: Agent, argument: str) -> Switch:
    if argument:
        raise UsageError("/new takes no argument")
    return Switch(new_agent(agent.folder), "started a new session")


def _switch_to_stored(agent: Agent, argument: str) -> Switch | None:
    match argument.split():
        case [name] | ["switch", name] if name != "delete":
            other = open_agent(agent.folder, catalog.locate(agent.folder.sessions_folder, name))
            if not other.turn:
                other.catch_up()
            return Switch(other, f"switched to {other.id}: {other.session.title}")
    return None


async def _new(agent: Agent, argument: str) -> Switch:
    return _switch_to_new(agent, argument)


async def _sessions(agent: Agent, argument: str) -> Output | Switch:
    match argument.split():
        case []:
            return _list(agent)
        case ["delete", name]:
            return await _delete(agent, name)
    if switch := _switch_to_stored(agent, argument):
        return switch
    raise UsageError("usage: /sessions [ID | delete ID]")


def _list(agent: Agent) -> Output:
    rows = [
        (
            each.id,
            f"{datetime.fromisoformat(each.time).astimezone():%Y-%m-%d %H:%M}",
            counted(each.nodes, "node"),
            f"{each.title}  ← current" if each.id == agent.id else each.title,
        )
        for each in catalog.summaries(agent.folder.sessions_folder)
    ]
    return Table(rows) or "no sessions yet"


async def _delete(agent: Agent, name: str) -> Output | Switch:
    path = catalog.locate(agent.folder.sessions_folder, name)
    if not await confirm(agent, f"Delete session {path.stem} for good?", "Delete"):
        return "nothing was deleted"
    owner = agent.runtime.agents.get(path.stem)
    if owner and owner is not agent and owner.turn:
        raise UsageError(f"a turn is running in session {path.stem}; wait for it or cancel it")
    catalog.delete(path)
    if owner:
        await owner.close()  # or it would write its file again
    if journal := agent.folder.journal:
        journal.forget(path.stem)
    message = f"deleted session {path.stem}"
    return Switch(new_agent(agent.folder), message) if owner is agent else message


async def _tree(agent: Agent, _: str) -> str:
    return "\n".join(map(str, tree.rows(agent.session))) or EMPTY


async def _branch(agent: Agent, node: str) -> str:
    if node:
        return _go_to(agent, node)
    rows = tree.rows(agent.session)
    parents = {row.parent for row in rows}
    tips = [row.model_copy(update={"indent": ""}) for row in rows if row.id not in parents]
    return "\n".join(map(str, tips)) or EMPTY


async def _rewind(agent: Agent, argument: str) -> str:
    words = [word for word in argument.split() if word != "--files"]
    taken_back = ""
    if len(words) > 1:
        raise UsageError("usage: /rewind [NODE] [--files]")
    if not words:
        request = next(filter(history.is_request, reversed(agent.session.branch)), None)
        if not isinstance(request, MessageNode) or not request.parent:
            raise UsageError("there is no message to take back")
        words = [request.parent]
        taken_back = f"\nTaken back: {request.message.text}"
    node = agent.session.find(words[0]).id
    if "--files" not in argument.split():
        return _go_to(agent, node) + taken_back

    undoing = await UndoOperation.begin(agent)
    entries = [entry for entry in undoing.in_effect if entry.node >= number_of(node)]
    if not await undoing.undo(entries):
        return "nothing was rewound"
    agent.move_to(node)
    undoing.report("undid", tell_model=False)
    return f"going on from {node}{taken_back}"


def _go_to(agent: Agent, name: str) -> str:
    node, left = agent.session.find(name), agent.session.head
    agent.move_to(node.id)
    return f"going on from {node.id}; files are unchanged, and /branch {left} leads back"


async def _export(agent: Agent, name: str) -> str:
    session, project = agent.session, agent.folder.project
    if not session.is_stored:
        raise UsageError(f"{EMPTY}; open another with /sessions")
    if name:
        path = project.absolute(name)
        if os.path.lexists(path) and not await confirm(agent, f"Replace {path}?", "Replace"):
            return "nothing was exported"
    else:
        path = private_folder(project.records / "exports") / f"{session.id}.md"
    write_file(path.resolve(), export.markdown(session).encode())
    return f"exported to {project.name_of(path)}"


COMMANDS = (
    Command("/new", "start a new session", _new, switch=_switch_to_new),
    Command(
        "/sessions [ID | delete ID]",
        "list sessions, switch to one or delete one",
        _sessions,
        switch=_switch_to_stored,
    ),
    Command("/tree", "show this session's nodes", _tree),
    Command("/branch [NODE]", "list the ends of all branches, or go on from a node", _branch),
    Command(
        "/rewind [NODE] [--files]", "take back your last message, or all after a node", _rewind
    ),
    Command("/export [FILE]", "write this branch as Markdown", _export),
)
