"""Commands for sessions and their trees."""

import os
from datetime import datetime

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.commands.base import Command, Switch
from nub_lsp.agent.commands.rewind import go_to
from nub_lsp.agent.confirming import confirm
from nub_lsp.agent.opening import new_agent, open_agent
from nub_lsp.agent.output import Output, Table
from nub_lsp.core.display import counted, one_line
from nub_lsp.core.errors import UsageError
from nub_lsp.session import catalog, export, tree
from nub_lsp.workspace.disk import write_file
from nub_lsp.workspace.records import private_folder

EMPTY = "this session has no messages yet"


def _switch_to_new(agent: Agent, argument: str) -> Switch:
    if argument:
        raise UsageError("/new takes no argument")
    return Switch(new_agent(agent.folder), "started a new session")


def _switch_to_cleared(agent: Agent, argument: str) -> Switch:
    """Start a new session, which SessionStart hooks tell from one that `/new` starts."""
    switch = _switch_to_new(agent, argument)
    switch.agent.hook_state = agent.hook_state.after_clear()
    return switch


def switch_to_stored(agent: Agent, argument: str) -> Switch | None:
    match argument.split():
        case [name] | ["switch", name] if name != "delete":
            other = open_agent(agent.folder, catalog.locate(agent.folder.sessions_folder, name))
            if not other.turn:
                other.catch_up()
            message = f"switched to {other.id}: {other.session.title}"
            is_unlisted = other.session.path.parent != agent.folder.sessions_folder
            if is_unlisted and agent.session.is_stored:
                message += f"\n/sessions {agent.id} leads back"
            return Switch(other, message)
    return None


async def _new(agent: Agent, argument: str) -> Switch:
    return _switch_to_new(agent, argument)


async def _clear(agent: Agent, argument: str) -> Switch:
    return _switch_to_cleared(agent, argument)


async def _sessions(agent: Agent, argument: str) -> Output | Switch:
    match argument.split():
        case []:
            return _list(agent)
        case ["delete", name]:
            return await _delete(agent, name)
    if switch := switch_to_stored(agent, argument):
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
    summaries = catalog.summaries(agent.folder.sessions_folder)
    title = next((one_line(each.title, 60) for each in summaries if each.id == path.stem), "")
    if not await confirm(agent, f'Delete the session "{title or path.stem}" for good?', "Delete"):
        return "nothing was deleted"
    owner = agent.runtime.agents.get(path.stem)
    if owner and owner is not agent and owner.turn:
        raise UsageError(f"a turn is running in session {path.stem}; wait for it or cancel it")
    catalog.delete(path)
    if owner:
        await owner.close()  # or it would write its file again
    if journal := agent.folder.journal:
        journal.forget(path.stem)
    message = f"deleted session {path.stem}: {title}".removesuffix(": ")
    return Switch(new_agent(agent.folder), message) if owner is agent else message


async def _tree(agent: Agent, _: str) -> str:
    return "\n".join(map(str, tree.rows(agent.session))) or EMPTY


async def _branch(agent: Agent, node: str) -> str:
    if node:
        return go_to(agent, node)
    rows = tree.rows(agent.session)
    parents = {row.parent for row in rows}
    tips = [row.model_copy(update={"indent": ""}) for row in rows if row.id not in parents]
    return "\n".join(map(str, tips)) or EMPTY


async def _export(agent: Agent, name: str) -> str:
    session = agent.session
    project = agent.folder.project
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
    Command("/clear", "the same as /new", _clear, switch=_switch_to_cleared, is_replaceable=True),
    Command(
        "/sessions [ID | delete ID]",
        "list sessions, switch to one or delete one",
        _sessions,
        switch=switch_to_stored,
        only_shows=True,
    ),
    Command("/tree", "show the session tree", _tree, only_shows=True),
    Command(
        "/branch [NODE]",
        "list the ends of all branches, or go on from a node",
        _branch,
        only_shows=True,
    ),
    Command("/export [FILE]", "write this branch as Markdown", _export),
)
