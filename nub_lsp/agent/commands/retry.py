"""`/retry`: goes on with a turn that failed or was stopped, without sending its message again."""

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.commands.base import Command, Switch
from nub_lsp.agent.inbox import Submission
from nub_lsp.agent.output import Output
from nub_lsp.agent.turn.loop import resume_turn
from nub_lsp.agent.turn.turn import prepare
from nub_lsp.core.errors import UsageError
from nub_lsp.session import history, retrying
from nub_lsp.session.nodes import MessageNode


async def _retry(agent: Agent, _: str) -> Output | Switch:
    agent.claim()
    request = history.last_request(agent.session.branch)
    if request is None or not retrying.can_retry(agent.session):
        raise UsageError(
            "there is nothing to retry, as no turn was left unfinished; "
            "/rewind takes your last message back"
        )
    command = retrying.read_only_command(request)
    if command is not None:
        return await _run_again(agent, request, command)
    await resume_turn(await prepare(agent), request)
    return ""


async def _run_again(agent: Agent, request: MessageNode, text: str) -> Output | Switch:
    """Go on through a command such as `/plan`. An ordinary turn would be free to change files."""
    from nub_lsp.agent.commands.registry import COMMANDS

    typed = Submission(text).command
    if typed is None or typed.name not in COMMANDS:
        raise UsageError("that turn was only allowed to read, so /retry cannot go on with it")
    agent.progress.request_text = text
    agent.progress.retried = request
    try:
        return await COMMANDS[typed.name].run(agent, typed.argument)
    finally:
        agent.progress.retried = None


COMMANDS = (
    Command("/retry", "go on with a turn that failed or was stopped", _retry, is_replaceable=True),
)
