"""Slash commands. Each exists once, here, and works in every front end."""

from collections.abc import Mapping

from nub_lsp.agent.briefing import skills_of
from nub_lsp.agent.commands import context, models, permissions, project, sessions
from nub_lsp.agent.commands.base import Command, table
from nub_lsp.agent.conversation import Conversation
from nub_lsp.agent.queue import Queue
from nub_lsp.context.skills import Skill
from nub_lsp.core.display import one_line
from nub_lsp.core.errors import UsageError
from nub_lsp.core.events import TextDelta
from nub_lsp.core.spelling import nearest


async def run(conversation: Conversation, name: str, argument: str) -> str | None:
    """Carry a command out; or, for a skill, return the instructions to send to the model."""
    if command := COMMANDS.get(name):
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
    raise UsageError(
        f"unknown command /{name}; the nearest is /{nearest(name, [*COMMANDS, *skills])}, and "
        "/help lists them all. To send it as a message, put a space in front."
    )


async def listing(conversation: Conversation) -> list[tuple[str, str]]:
    """The usage and help of each command and skill."""
    try:
        skills = await _skills(conversation)
    except UsageError:  # help must work when the configuration does not
        skills = {}
    return [(command.usage, command.help) for command in COMMANDS.values()] + [
        (f"/{name}", one_line(skill.description))
        for name, skill in skills.items()
        if name not in COMMANDS
    ]


def manage_queue(queue: Queue, argument: str) -> str:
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
    return skills_of(conversation.host.project(), settings, conversation.warn)


async def _help(conversation: Conversation, _: str) -> str:
    return table(await listing(conversation))


async def _queue(conversation: Conversation, argument: str) -> str:
    return manage_queue(conversation.queue, argument)


COMMANDS = {
    command.name: command
    for command in (
        Command("/help", "list the commands and skills", _help),
        *sessions.COMMANDS,
        Command("/queue [remove NUMBER|all]", "show or remove the messages that wait", _queue),
        *context.COMMANDS,
        *models.COMMANDS,
        *permissions.COMMANDS,
        *project.COMMANDS,
    )
}
