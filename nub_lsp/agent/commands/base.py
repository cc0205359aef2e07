"""What a slash command is, and how it asks."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.output import Output
from nub_lsp.core.errors import UsageError
from nub_lsp.core.prompt import CANCEL, Prompt


class Switch(NamedTuple):
    """Asks for the front end to be sent to another session."""

    agent: Agent
    message: str


class Command(NamedTuple):
    usage: str
    help: str
    run: Callable[[Agent, str], Awaitable[Output | Switch]]  # it gets the command's argument
    at_once: bool = False  # while a turn runs, as it would be of no use at the back of the queue
    only_shows: bool = False  # with no argument it changes nothing, so it answers during a turn
    yields: bool = False  # to a skill of the same name, which the user may have had before
    is_message: bool = False  # its text goes to the model, so it is handed back if it is not sent
    # For a command that may lead to another session, which it can do during a turn too.
    switch: Callable[[Agent, str], Switch | None] | None = None

    @property
    def name(self) -> str:
        return self.usage.split()[0].removeprefix("/")


async def choose(agent: Agent, title: str, options: Sequence[str]) -> str | None:
    prompt = Prompt(kind="choice", title=title, choices=(CANCEL, *options))
    answer = await agent.user.ask(prompt)
    return None if answer == CANCEL else answer


async def confirm(agent: Agent, question: str, verb: str, detail: str = "") -> bool:
    if agent.flags.yes:
        return True
    if not agent.user.can_answer:
        advice = "Nothing was changed; confirm with --yes."
        raise UsageError("\n".join(filter(None, (question, detail, advice))))
    prompt = Prompt(kind="choice", title=question, detail=detail, choices=(CANCEL, verb))
    return await agent.user.ask(prompt) == verb
