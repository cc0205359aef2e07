"""Runs the tool calls of one reply, and sees that each gets a result whatever happens."""

import asyncio
import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from nub_lsp.agent.calls.permission import obtain_permission
from nub_lsp.agent.turn.turn import Turn
from nub_lsp.core.display import clipped, one_line
from nub_lsp.core.errors import NubError, ToolError
from nub_lsp.core.events import TodosChanged, ToolEnded, ToolOutput, ToolStarted
from nub_lsp.core.messages import AssistantMessage, ToolCall, ToolResult
from nub_lsp.tools.base import Action, Outcome

CUT_OFF = (
    "not run: your reply was cut off by the output token limit, so this call may be incomplete. "
    "Send it again, in smaller pieces if it is large."
)
REFUSED = "not run: the provider refused the reply that made this call"
SKIPPED = "skipped, not run: the user sent a new message first"
CANCELLED_BEFORE = "cancelled by the user before it ran"
CANCELLED_DURING = "cancelled by the user while it ran; it may have had an effect"


@dataclass
class PendingCall:
    call: ToolCall
    action: Action | ToolError  # or why there is none
    announced: bool = False
    running: bool = False
    outcome: Outcome | None = None


async def run_calls(turn: Turn, reply: AssistantMessage, read_only: bool) -> list[ToolResult]:
    jobs = [PendingCall(call, _action_for(turn, call, reply)) for call in reply.calls]
    for job in jobs:  # refused here, as a shorter list of tools would void the provider's cache
        if read_only and isinstance(job.action, Action) and not job.action.concurrent:
            job.action = ToolError("permission denied: this turn may only read and search")
    results: list[ToolResult] = []
    try:
        for batch in _batches(jobs):
            if turn.conversation.queue.steering:
                results += [_record(turn, job, SKIPPED) for job in batch]
                continue
            await asyncio.gather(*(_perform(turn, job) for job in batch))
            results += [_record(turn, job) for job in batch]
    except asyncio.CancelledError:
        for job in jobs[len(results) :]:
            _record(turn, job, CANCELLED_DURING if job.running else CANCELLED_BEFORE)
        raise
    return results


def _action_for(turn: Turn, call: ToolCall, reply: AssistantMessage) -> Action | ToolError:
    tools = turn.setup.tools
    if reply.stop == "refused":
        return ToolError(REFUSED)
    if reply.stop == "length":
        return ToolError(CUT_OFF)
    if call.name not in tools:
        return ToolError(f'unknown tool "{call.name}"; the tools are: {", ".join(tools)}')
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError) as error:
        return ToolError(f"not run: the arguments are not valid JSON ({error}); send them again")
    if not isinstance(arguments, dict):
        return ToolError("not run: the arguments must be one JSON object")
    try:
        return tools[call.name].parse(arguments)
    except ToolError as error:
        return error


def _batches(jobs: Sequence[PendingCall]) -> Iterator[list[PendingCall]]:
    """Neighbouring reads together; everything else alone and in order."""
    for reads, group in groupby(jobs, lambda job: getattr(job.action, "concurrent", False)):
        run = list(group)
        yield from [run] if reads else ([job] for job in run)


async def _perform(turn: Turn, job: PendingCall) -> None:
    def show(text: str) -> None:
        turn.emit(ToolOutput(call_id=job.call.id, text=turn.context.redact(text)))

    _announce(turn, job)
    try:
        if isinstance(job.action, ToolError):
            raise job.action
        await obtain_permission(job.call.name, job.action, turn.context)
        job.running = True
        job.outcome = await job.action.run(turn.context._replace(on_output=show))
    except ToolError as error:
        job.outcome = Outcome(str(error), is_error=True)
    except NubError:
        raise
    except Exception as error:  # a fault in one tool must not cost the turn
        logging.getLogger(__name__).exception("%s failed", job.call.name)
        job.outcome = Outcome(f"{job.call.name} failed unexpectedly: {error!r}", is_error=True)


def _announce(turn: Turn, job: PendingCall) -> None:
    if not job.announced:
        job.announced, call = True, job.call
        summary = one_line(f"{call.name} {getattr(job.action, 'subject', '')}")
        turn.emit(
            ToolStarted(call_id=call.id, name=call.name, arguments=call.arguments, summary=summary)
        )


def _record(turn: Turn, job: PendingCall, otherwise: str = "") -> ToolResult:
    _announce(turn, job)
    outcome = job.outcome or Outcome(otherwise, is_error=True)
    result = ToolResult(
        call_id=job.call.id,
        name=job.call.name,
        text=clipped(turn.context.redact(outcome.text), turn.context.max_result_characters),
        is_error=outcome.is_error,
        images=outcome.images,
        diff=turn.context.redact(outcome.diff),
        changed=outcome.changed,
        todos=outcome.todos,
    )
    turn.session.add_message(result)
    turn.emit(ToolEnded.of(result))
    if result.todos is not None:
        turn.emit(TodosChanged(items=result.todos))
    return result
