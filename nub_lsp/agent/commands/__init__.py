"""Slash commands. Each exists once, here, and works in every front end."""

from collections.abc import Mapping
from contextlib import suppress

from nub_lsp.agent.commands import (
    changes,
    context,
    login,
    mcp,
    models,
    permissions,
    project,
    running,
    sessions,
)
from nub_lsp.agent.commands.base import Command, table
from nub_lsp.agent.conversation import Conversation
from nub_lsp.agent.turn.setup import servers_of, skills_of
from nub_lsp.context.skills import Skill
from nub_lsp.core.display import one_line
from nub_lsp.core.errors import UsageError
from nub_lsp.core.events import TextDelta
from nub_lsp.core.spelling import nearest


async def run(conversation: Conversation, name: str, argument: str) -> str | None:
    """Carry a command out; or, for one that goes to the model, return its instructions."""
    command = COMMANDS.get(name)
    if command and not await _is_replaced(conversation, command):
        if argument and command.usage == f"/{name}":
            raise UsageError(f"/{name} takes no argument")
        if name not in ("new", "sessions"):  # these are the way out of a session that is gone
            conversation.catch_up()
        if output := await command.run(conversation, argument):
            conversation.host.emit(TextDelta(text=output + "\n", plain=True))
        return None
    skills = await _skills(conversation)
    if name in skills:
        return skills[name].text
    if ":" in name and await mcp.has_prompt(conversation, name):
        return ""  # fetched when the message is composed, as it may hold images
    known = [*COMMANDS, *skills, *conversation.servers.prompts]
    raise UsageError(
        f"unknown command /{name}; the nearest is /{nearest(name, known)}, and "
        "/help lists them all. To send it as a message, put a space in front."
    )


async def listing(conversation: Conversation) -> list[tuple[str, str]]:
    """The usage and help of each command, skill and known MCP prompt."""
    try:
        skills = await _skills(conversation)
    except UsageError:  # help must work when the configuration does not
        skills = {}
    rows = [(each.usage, each.help) for each in COMMANDS.values() if each.name not in skills]
    rows += [(f"/{name}", one_line(skill.description)) for name, skill in skills.items()]
    prompts = conversation.servers.prompts.values()
    return rows + [(prompt.usage, one_line(prompt.description)) for _, prompt in prompts]


async def _queue(conversation: Conversation, argument: str) -> str:
    queue = conversation.queue
    match argument.split():
        case []:
            rows = [(each.id, each.delivery, one_line(each.text)) for each in queue.entries]
            return f"queued: {len(rows)}\n{table(rows)}".strip()
        case ["remove", which]:
            if removed := queue.withdraw(None if which == "all" else which):
                return "\n".join(f"removed from the queue: {text}" for text in removed)
            raise UsageError(f'nothing is queued as "{which}"; /queue lists what is')
    raise UsageError("usage: /queue [remove NUMBER|all]")


async def _skills(conversation: Conversation) -> Mapping[str, Skill]:
    settings = (await conversation.configuration()).settings
    skills = skills_of(conversation.host.project(), settings, conversation.warn)
    taken = {command.name for command in COMMANDS.values() if not command.yields}
    return {f"skill:{name}" if name in taken else name: each for name, each in skills.items()}


async def _is_replaced(conversation: Conversation, command: Command) -> bool:
    return command.yields and command.name in await _skills(conversation)


async def _help(conversation: Conversation, _: str) -> str:
    with suppress(UsageError):
        settings = (await conversation.configuration()).settings
        await (await servers_of(conversation, settings)).connect(retry=False)
    return table(await listing(conversation))


COMMANDS = {
    command.name: command
    for command in (
        Command("/help", "list the commands and skills", _help),
        *sessions.COMMANDS,
        Command(
            "/queue [remove NUMBER|all]",
            "show or remove the messages that wait",
            _queue,
            at_once=True,
        ),
        *changes.COMMANDS,
        *running.COMMANDS,
        *context.COMMANDS,
        *models.COMMANDS,
        *login.COMMANDS,
        *mcp.COMMANDS,
        *permissions.COMMANDS,
        *project.COMMANDS,
    )
}
