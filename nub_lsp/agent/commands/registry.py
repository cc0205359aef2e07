"""Finds and runs a slash command: a built-in one, the user's own, or an MCP server's prompt."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.commands import (
    changes,
    check,
    context,
    cost,
    jobs,
    login,
    mcp,
    models,
    parallel,
    permissions,
    plan,
    project,
    queue,
    retry,
    rewind,
    sessions,
)
from nub_lsp.agent.commands import run as own_command
from nub_lsp.agent.commands.base import Command, Switch
from nub_lsp.agent.commands.help import Row, grouped
from nub_lsp.agent.inbox import SHELL_ESCAPE, SlashCommand, Submission
from nub_lsp.agent.output import Output
from nub_lsp.agent.turn.instructions import warn_of_fault
from nub_lsp.agent.turn.setup import commands_of, servers_of, skills_of
from nub_lsp.context.custom_commands import CustomCommand, lookup
from nub_lsp.core.display import one_line
from nub_lsp.core.errors import UsageError
from nub_lsp.core.spelling import nearest


async def run(
    agent: Agent, submission: Submission, typed: SlashCommand
) -> Switch | Submission | None:
    """Carry a command out. For one that goes to the model, return what is to be sent."""
    command = COMMANDS.get(typed.name)
    if command is None or await _is_replaced(agent, command):
        return await _for_the_model(agent, submission, typed)
    if not command.is_message:
        agent.inbox.settle(submission.id)
    if typed.argument and command.usage == f"/{typed.name}":
        raise UsageError(f"/{typed.name} takes no argument")
    if typed.name not in ("new", "clear", "sessions"):  # the ways out of a session that is gone
        agent.catch_up()
    output = await command.carry_out(agent, submission)
    agent.inbox.settle(submission.id)
    agent.inbox.settle_answers()
    if isinstance(output, Switch):
        return output
    agent.show(output)
    return None


async def _for_the_model(agent: Agent, submission: Submission, typed: SlashCommand) -> Submission:
    custom = await _custom_commands(agent)
    if command := lookup(custom, typed.name):
        return replace(submission, custom_command=command.name)
    if ":" in typed.name and await mcp.has_prompt(agent, typed.name):
        return submission  # fetched when the message is composed, as it may hold images
    if not typed.argument:  # a mistyped name alone is not worth handing back
        agent.inbox.settle(submission.id)
    known = [*COMMANDS, *custom, *agent.servers.prompts]
    raise UsageError(
        f"unknown command /{typed.name}; the nearest is /{nearest(typed.name, known)}, and "
        "/help lists them all. To send it as a message, put a space in front."
    )


async def listing(agent: Agent) -> list[Row]:
    """Return the usage and help of each command, skill and known MCP prompt."""
    built_in, own = await _rows(agent)
    return [*built_in.values(), *own]


async def _rows(agent: Agent) -> tuple[dict[str, Row], list[Row]]:
    """Return the rows of the built-in commands by name, and those of the user's own."""
    try:
        custom = await _custom_commands(agent)
    except UsageError:  # help must work when the configuration does not
        custom = {}
    built_in = {
        name: (each.usage, each.help)
        for name, each in COMMANDS.items()
        if name != SHELL_ESCAPE and name not in custom
    }
    own = [
        (f"/{name} {one_line(each.hint)}".strip(), one_line(each.description))
        for name, each in custom.items()
    ]
    for _, prompt in agent.servers.prompts.values():
        own.append((prompt.usage, one_line(prompt.description)))
    return built_in, own


async def _custom_commands(agent: Agent) -> Mapping[str, CustomCommand]:
    """Return the user's skills and commands, by the name that is typed for each."""
    here = agent.folder.project
    settings = (await agent.configuration()).settings
    skills = skills_of(here, settings, agent.warn)
    found = commands_of(here, settings, skills, partial(warn_of_fault, agent))
    taken = {command.name for command in COMMANDS.values() if not command.is_replaceable}
    return {each.long_name if name in taken else name: each for name, each in found.items()}


async def _is_replaced(agent: Agent, command: Command) -> bool:
    return command.is_replaceable and command.name in await _custom_commands(agent)


async def _help(agent: Agent, _: str) -> Output:
    with suppress(UsageError):
        settings = (await agent.configuration()).settings
        await (await servers_of(agent, settings)).connect(retry=False)
    return grouped(*await _rows(agent))


COMMANDS = {
    command.name: command
    for command in (
        Command("/help", "list the commands and skills", _help, only_shows=True),
        *sessions.COMMANDS,
        *rewind.COMMANDS,
        *queue.COMMANDS,
        *retry.COMMANDS,
        *changes.COMMANDS,
        *check.COMMANDS,
        *jobs.COMMANDS,
        *own_command.COMMANDS,
        *parallel.COMMANDS,
        *context.COMMANDS,
        *cost.COMMANDS,
        *models.COMMANDS,
        *login.COMMANDS,
        *mcp.COMMANDS,
        *plan.COMMANDS,
        *permissions.COMMANDS,
        *project.COMMANDS,
    )
}
