"""The command that shows what a session has used."""

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.commands.base import Command
from nub_lsp.agent.output import Output, Table
from nub_lsp.agent.state import describe_cost
from nub_lsp.core.messages import Usage
from nub_lsp.session import history
from nub_lsp.session.nodes import number_of


async def _cost(agent: Agent, _: str) -> Output:
    session = agent.session
    if not (session.usage.input or session.usage.output):
        return "this session has cost nothing so far"
    rows = [("", "input", "of that cached", "output", "cost")]
    if request := history.last_request(session.branch):
        rows.append(_row("since your last message", session.usage_since(number_of(request.id))))
    rows.append(_row("this session", session.usage))
    if session.usage.cost is None:
        return [Table(rows), "The cost is unknown where neither nub nor the endpoint has a price."]
    return Table(rows)


def _row(name: str, usage: Usage) -> tuple[str, str, str, str, str]:
    cost = describe_cost(usage) or "unknown"
    return name, f"{usage.input:,}", f"{usage.cache_read:,}", f"{usage.output:,}", cost


COMMANDS = (
    Command(
        "/cost",
        "show this session's tokens and dollars",
        _cost,
        is_replaceable=True,
        only_shows=True,
    ),
)
