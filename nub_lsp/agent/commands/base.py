"""What a slash command is, and how it asks."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from nub_lsp.agent.conversation import Conversation
from nub_lsp.core.errors import UsageError
from nub_lsp.core.prompt import CANCEL, Prompt


class Command(NamedTuple):
    usage: str
    help: str
    run: Callable[[Conversation, str], Awaitable[str]]  # from its argument to its output
    at_once: bool = False  # while a turn runs, as it would be of no use at the back of the queue
    yields: bool = False  # to a skill of the same name, which the user may have had before

    @property
    def name(self) -> str:
        return self.usage.split()[0].removeprefix("/")


async def choose(conversation: Conversation, title: str, options: Sequence[str]) -> str | None:
    prompt = Prompt(kind="choice", title=title, choices=(CANCEL, *options))
    answer = await conversation.host.prompts.ask(prompt)
    return None if answer == CANCEL else answer


async def confirm(conversation: Conversation, question: str, verb: str, detail: str = "") -> bool:
    host = conversation.host
    if host.flags.yes:
        return True
    if not host.prompts.can_answer:
        advice = "Nothing was changed; confirm with --yes."
        raise UsageError("\n".join(filter(None, (question, detail, advice))))
    prompt = Prompt(kind="choice", title=question, detail=detail, choices=(CANCEL, verb))
    return await host.prompts.ask(prompt) == verb


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
