"""Asks before something that is hard to take back."""

from typing import Literal

from nub_lsp.agent.agent import Agent
from nub_lsp.core.errors import UsageError
from nub_lsp.core.prompt import CANCEL, Prompt


async def confirm(
    agent: Agent,
    question: str,
    verb: str,
    detail: str = "",
    detail_format: Literal["text", "diff"] = "text",
) -> bool:
    if agent.flags.yes:
        return True
    if not agent.user.can_answer:
        advice = "Nothing was changed; confirm with --yes."
        raise UsageError("\n".join(filter(None, (question, detail, advice))))
    prompt = Prompt(
        kind="choice",
        title=question,
        detail=detail,
        detail_format=detail_format,
        choices=(CANCEL, verb),
    )
    return await agent.user.ask(prompt) == verb
