"""`/rewind`, which takes messages back."""

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.changes.undo_commands import rewind_files
from nub_lsp.agent.commands.base import Command, choose
from nub_lsp.core.errors import UsageError
from nub_lsp.session import tree
from nub_lsp.session.nodes import MessageNode

USAGE = "/rewind [NODE [--before] | pick] [--files]"


async def _rewind(agent: Agent, argument: str) -> str:
    words = argument.split()
    names = [word for word in words if word not in ("--files", "--before")]
    if len(names) > 1:
        raise UsageError(f"usage: {USAGE}")
    if names and names != ["pick"] and "--before" not in words:
        return await _go_back(agent, agent.session.find(names[0]).id, "--files" in words, "")

    name = await _message_to_take_back(agent, names[0] if names else None)
    if name is None:
        return "nothing was rewound"
    message = agent.session.find(name)
    if not (isinstance(message, MessageNode) and message.message.role == "user" and message.parent):
        raise UsageError(f"{message.id} is not one of your messages; /tree lists them")
    return await _go_back(agent, message.parent, "--files" in words, message.message.text)


async def _message_to_take_back(agent: Agent, name: str | None) -> str | None:
    """Return the named node, or the one that the user picks, or else their last message."""
    if name and name != "pick":
        return name
    messages = tree.own_messages(agent.session)
    if not messages:
        raise UsageError("there is no message to take back")
    if name is None:
        return messages[0].id
    by_label = {f"{row.label} ({row.id})": row.id for row in messages}
    label = await choose(agent, "Take back which message, and all after it?", list(by_label))
    return by_label.get(label or "")


async def _go_back(agent: Agent, node: str, with_files: bool, taken_back: str) -> str:
    if with_files:
        if not await rewind_files(agent, agent.session.find(node)):
            return "nothing was rewound"
        report = f"going on from {node}"
    else:
        report = go_to(agent, node)
    agent.progress.taken_back = taken_back
    return f"{report}\nTaken back: {taken_back}" if taken_back else report


def go_to(agent: Agent, name: str) -> str:
    """Move the head to a node, and return what to tell the user."""
    node = agent.session.find(name)
    left = agent.session.head
    agent.move_to(node.id)
    return f"going on from {node.id}; files are unchanged, and /branch {left} leads back"


COMMANDS = (Command(USAGE, "take back your last message, or all after a node", _rewind),)
