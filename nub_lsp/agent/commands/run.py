"""`/run`, and `!` in an input box: the user's own command, which the model gets to see."""

import secrets

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.calls.pipeline import CallScope, PendingCall, run_call
from nub_lsp.agent.commands.base import Command
from nub_lsp.agent.inbox import SHELL_ESCAPE
from nub_lsp.agent.turn.tool_context import build_tool_context
from nub_lsp.core.display import fenced, one_line
from nub_lsp.core.errors import NubError, UsageError
from nub_lsp.core.events import TextDelta, ToolEnded
from nub_lsp.core.messages import UserMessage
from nub_lsp.session.nodes import CommandResult, MessageNode
from nub_lsp.tools.base import Outcome
from nub_lsp.tools.bash import MAX_SECONDS, Bash

NOTE = "The user ran this command themselves, and asks for nothing by it. Its output:"


async def _run(agent: Agent, command: str) -> str:
    if not command.strip() or "\0" in command:
        raise UsageError("usage: /run COMMAND, as in /run git status")
    settings = (await agent.approved()).settings
    context = await build_tool_context(agent, settings, {})
    agent.claim()
    agent.store_choices()
    agent.begin_changes(context.policy.paths, settings.rules)
    action = Bash(command=command, timeout=MAX_SECONDS)
    call = PendingCall(
        action,
        "user",
        name=action.tool,
        id=f"run-{secrets.token_hex(4)}",
        arguments=action.model_dump_json(include={"command"}),
        title=one_line(f"run {command}"),
    )
    shown = context.redact(command)
    agent.transcript.add_running_command(call.id, shown)
    try:
        outcome = await run_call(CallScope(context, agent.recorder, agent.emit), call)
    finally:
        _record(agent, call, shown)
    if not call.has_started:
        raise NubError(outcome.text)
    agent.emit_outside_transcript(TextDelta(text=outcome.text + "\n", plain=True))
    return ""


def _record(agent: Agent, call: PendingCall, command: str) -> None:
    """Store the result as a message, so that the model sees it even after a restart."""
    outcome = call.outcome or Outcome("[cancelled]", is_error=True)
    result = CommandResult(
        id=call.id,
        command=command,
        passed=not outcome.is_error,
        output=outcome.text,
        exit_status=outcome.exit_status,
    )
    agent.emit(
        ToolEnded(
            call_id=call.id, name=call.name, text=outcome.text, is_error=outcome.is_error, diff=""
        )
    )
    if not call.has_started:
        agent.transcript.end_refused_command(call.id)
        return
    message = UserMessage(text=f"/run {command}", context=(f"{NOTE}\n{fenced(outcome.text)}",))
    agent.session.add(
        MessageNode(message=message, submission=agent.progress.request_id, ran=result)
    )
    agent.inbox.settle(agent.progress.request_id)


_HELP = "run a command yourself; the model sees it with your next message"
COMMANDS = (
    Command("/run COMMAND", _HELP, _run, is_replaceable=True, is_message=True),
    Command(f"{SHELL_ESCAPE} COMMAND", _HELP, _run, is_message=True),
)
