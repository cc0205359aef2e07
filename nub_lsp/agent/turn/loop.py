"""The loop: ask the model, run what it calls, and go round again until it has nothing to call."""

import asyncio

from nub_lsp.agent.calls.batches import plan_calls, run_calls
from nub_lsp.agent.calls.checks import Checks
from nub_lsp.agent.changes.comments import remove_comment
from nub_lsp.agent.inbox import Submission
from nub_lsp.agent.turn.budget import ContextBudget
from nub_lsp.agent.turn.compose import compose
from nub_lsp.agent.turn.file_updates import report_file_updates
from nub_lsp.agent.turn.runaway import RunawayGuard
from nub_lsp.agent.turn.turn import Turn
from nub_lsp.core.errors import ModelError
from nub_lsp.core.events import Event, Replied, Retrying, Steered, TextDelta, warning
from nub_lsp.core.messages import AssistantMessage, UserMessage
from nub_lsp.session.nodes import MessageNode

FILE_TOOLS = ("read", "edit", "write", "glob", "grep")  # they change no file but the one named
UNFINISHED = {
    "length": "the reply was cut off by the token limit; "
    "send a message to go on, or raise caps.max_output",
    "refused": "the provider refused to go on with this reply; "
    "reword the request, or choose another model",
    "unknown": "the reply may be unfinished; send a message to go on",
}


async def run_turn(turn: Turn, submission: Submission) -> None:
    agent, session, inbox = turn.agent, turn.session, turn.agent.inbox
    guard, budget = RunawayGuard(turn.settings.max_steps), ContextBudget(turn)

    agent.claim()
    agent.store_choices()
    request = await compose(turn, submission)
    turn.setup.bring_up_to_date(session)
    await report_file_updates(turn)
    session.add(request)
    inbox.settle(submission.id)
    agent.begin_changes(turn.context.policy.paths, turn.settings.rules)

    calls_so_far = 0
    checks = Checks(turn.settings.checks, agent, turn.scope)
    while True:
        reply = await _next_reply(turn, budget)
        calls, labels = plan_calls(turn, reply)
        session.add(MessageNode(message=reply, labels=tuple(labels)))  # on disk before they run
        turn.emit(Replied(usage=reply.usage))
        if reply.stop == "length" and calls:
            turn.emit(warning("the reply was cut off by the token limit"))

        await run_calls(turn, calls)
        calls_so_far += len(calls)
        if reply.stop == "refused" or (reply.stop in UNFINISHED and not calls):
            raise ModelError(UNFINISHED[reply.stop])

        failures = None
        if not (calls or inbox.steering):
            failures = await checks.before_finishing(calls_so_far)
        if not (calls or inbox.steering or failures):
            break

        if notes := tuple(filter(None, (failures, guard.check(calls)))):
            session.add_message(UserMessage(context=notes))
        may_have_written = failures or any(call.name not in FILE_TOOLS for call in calls)
        await report_file_updates(turn, of_all=bool(may_have_written))
        await _take_steering(turn)

    if submission.comment:
        await remove_comment(turn.scope, submission.comment)


async def _take_steering(turn: Turn) -> None:
    inbox = turn.agent.inbox
    while inbox.steering:
        submission = inbox.take(inbox.steering[0])
        turn.session.add(await compose(turn, submission))
        inbox.settle(submission.id)
        turn.emit(Steered(text=submission.text, submission_id=submission.id))


async def _next_reply(turn: Turn, budget: ContextBudget) -> AssistantMessage:
    await budget.make_room()
    may_compact = True
    while True:
        try:
            return await _stream(turn, budget)
        except ModelError as error:
            if error.fault != "overflow":
                raise
            if not (may_compact and await budget.recover_from_overflow()):
                advice = "/compact summarises it all, and /rewind takes your last message back."
                raise ModelError(f"{error}\n{advice}", "overflow") from None
            may_compact = False


async def _stream(turn: Turn, budget: ContextBudget) -> AssistantMessage:
    shown: list[str] = []

    def relay(event: Event) -> None:
        if isinstance(event, TextDelta):
            shown.append(event.text)
        elif isinstance(event, Retrying):
            shown.clear()
            turn.session.bill(event.usage)
        turn.emit(event)

    turn.context.seen.sent()
    try:
        reply = await turn.model.reply(budget.request, relay)
    except ModelError as error:
        if error.usage:
            turn.session.bill(error.usage)
            turn.emit(Replied(usage=error.usage))
        raise
    except asyncio.CancelledError:
        if (text := "".join(shown)).strip():  # the user has read this much, and may refer to it
            turn.session.add_message(
                AssistantMessage(text=text, stop="cancelled", model=turn.model.name)
            )
        raise
    budget.observe(reply)
    return reply
