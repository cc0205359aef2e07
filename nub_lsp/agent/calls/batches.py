"""Runs the tool calls of one reply, and sees that each gets a result whatever happens."""

import asyncio
from collections.abc import Iterator, Sequence
from itertools import groupby

from nub_lsp.agent.calls.labels import label_of, parse_call
from nub_lsp.agent.calls.pipeline import PendingCall, announce, run_call
from nub_lsp.agent.turn.turn import Turn
from nub_lsp.config.places import Project
from nub_lsp.core.errors import ToolError
from nub_lsp.core.events import TodosChanged, ToolEnded
from nub_lsp.core.messages import AssistantMessage, ToolResult
from nub_lsp.policy.effects import Effects
from nub_lsp.session.nodes import CallLabel
from nub_lsp.tools.base import Action, Outcome

NOT_RUN = {
    "length": "not run: your reply was cut off by the output token limit, so this call may be "
    "incomplete. Send it again, in smaller pieces if it is large.",
    "refused": "not run: the provider refused the reply that made this call",
}
SKIPPED = "skipped, not run: the user sent a new message first"
CANCELLED_BEFORE = "cancelled by the user before it ran"
CANCELLED_DURING = "cancelled by the user while it ran; it may have had an effect"
MAX_STORED_NAMES = 200  # a command can change any number of files


def plan_calls(turn: Turn, reply: AssistantMessage) -> tuple[list[PendingCall], list[CallLabel]]:
    """Parse a reply's calls, and label them for the transcript."""
    calls = []
    labels = []
    for call in reply.calls:
        action = parse_call(call, turn.setup.tools)
        label = label_of(call.name, action, turn.context.project)
        if reply.stop in NOT_RUN:
            action = ToolError(NOT_RUN[reply.stop])
        calls.append(PendingCall(action, "model", call.name, call.id, call.arguments, label.title))
        labels.append(label)
    return calls, labels


async def run_calls(turn: Turn, calls: Sequence[PendingCall]) -> None:
    stored = 0
    try:
        for batch in _batches(calls, turn.context.project):
            if not turn.agent.inbox.steering:
                await _run_side_by_side(turn, batch)
            for call in batch:
                _store_result(turn, call, otherwise=SKIPPED)
                stored += 1
    except asyncio.CancelledError:
        for call in calls[stored:]:
            _store_result(turn, call, CANCELLED_DURING if call.has_started else CANCELLED_BEFORE)
        raise


async def _run_side_by_side(turn: Turn, batch: Sequence[PendingCall]) -> None:
    """Return only once every call has ended, after a cancel or an error too."""
    if len(batch) == 1:
        await run_call(turn.scope, batch[0])
        return
    try:
        async with asyncio.TaskGroup() as group:
            for call in batch:
                group.create_task(run_call(turn.scope, call))
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


def _batches(calls: Sequence[PendingCall], project: Project) -> Iterator[list[PendingCall]]:
    """Yield neighbouring reads together, and so neighbouring subagents, and other calls alone."""

    def kind_of_batch(call: PendingCall) -> str | None:
        effects = _effects(call, project)
        if effects.delegates:
            return "subagents"
        is_read = isinstance(call.action, Action) and effects.can_run_beside_others
        return "reads" if is_read else None

    if len(calls) == 1:  # the usual case, in which the effects need not be worked out
        yield list(calls)
        return
    for kind, group in groupby(calls, kind_of_batch):
        if kind:
            yield list(group)
        else:
            yield from ([call] for call in group)


def _effects(call: PendingCall, project: Project) -> Effects:
    return call.action.effects(project) if isinstance(call.action, Action) else Effects()


def _store_result(turn: Turn, call: PendingCall, otherwise: str) -> None:
    announce(turn.scope, call)
    project = turn.context.project
    outcome = call.outcome = call.outcome or Outcome(otherwise, is_error=True)
    result = ToolResult(
        call_id=call.id,
        name=call.name,
        text=outcome.text,
        is_error=outcome.is_error,
        images=outcome.images,
        diff=outcome.diff,
        changed=project.name_of(outcome.changed[0]) if outcome.changed else "",
        changed_files=tuple(map(project.name_of, call.changed[:MAX_STORED_NAMES])),
        todos=outcome.todos,
        child_session=outcome.child_session,
        exit_status=outcome.exit_status,
    )
    turn.session.add_message(result)
    if not result.is_error:  # if the call was a question, its result now holds the answer
        turn.agent.inbox.settle_answers()
    turn.emit(ToolEnded.of(result))
    if result.todos is not None:
        turn.emit(TodosChanged(items=result.todos))
