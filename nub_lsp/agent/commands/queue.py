"""`/queue`, for the messages that wait behind a running turn."""

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.commands.base import Command
from nub_lsp.agent.output import Output, Table
from nub_lsp.core.display import one_line
from nub_lsp.core.errors import UsageError

USAGE = "/queue [remove NUMBER|all]"


async def _queue(agent: Agent, argument: str) -> Output:
    match argument.split():
        case []:
            rows = [(each.id, each.delivery, one_line(each.text)) for each in agent.inbox.entries]
            return [f"queued: {len(rows)}", Table(rows)] if rows else "queued: 0"
        case ["remove", which]:
            if removed := agent.inbox.drop(None if which == "all" else which):
                return "\n".join(f"removed from the queue: {each.text}" for each in removed)
            raise UsageError(f'nothing is queued as "{which}"; /queue lists what is')
    raise UsageError(f"usage: {USAGE}")


COMMANDS = (Command(USAGE, "show or remove the messages that wait", _queue, at_once=True),)
