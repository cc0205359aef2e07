"""What a slash command is, and how it asks."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.inbox import Submission
from nub_lsp.agent.output import Output
from nub_lsp.core.prompt import CANCEL, Prompt


class Switch(NamedTuple):
    """Asks for the front end to be sent to another session."""

    agent: Agent
    message: str


class Command(NamedTuple):
    """One of nub's own slash commands, and how it behaves while a turn is running."""

    usage: str
    help: str
    run: Callable[[Agent, str], Awaitable[Output | Switch]]  # it gets the command's argument
    at_once: bool = False  # it runs beside a turn, as it would be of no use behind it
    only_shows: bool = False  # with no argument it changes nothing, so it answers during a turn
    is_replaceable: bool = False  # by a skill of its name, which the user may have had before
    is_message: bool = False  # its text goes to the model, so it is handed back if it is not sent
    # For a command that may lead to another session, which it can do during a turn too.
    switch: Callable[[Agent, str], Switch | None] | None = None
    # In place of `run`, for a command that needs what was attached to it.
    run_with_attachments: Callable[[Agent, Submission], Awaitable[Output]] | None = None
    waiting_actions: tuple[str, ...] = ()  # first words with which it does not run at once

    async def carry_out(self, agent: Agent, submission: Submission) -> Output | Switch:
        argument = submission.command.argument if submission.command else ""
        if self.run_with_attachments and argument.strip():
            return await self.run_with_attachments(agent, replace(submission, text=argument))
        return await self.run(agent, argument)

    @property
    def name(self) -> str:
        return self.usage.split()[0].removeprefix("/")


async def choose(agent: Agent, title: str, options: Sequence[str]) -> str | None:
    prompt = Prompt(kind="choice", title=title, choices=(CANCEL, *options))
    answer = await agent.user.ask(prompt)
    return None if answer == CANCEL else answer
