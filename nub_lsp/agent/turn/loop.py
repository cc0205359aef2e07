"""The loop: ask the model, run what it calls, and go round again until it has nothing to call."""

import asyncio

from nub_lsp.agent.calls.batches import run_calls
from nub_lsp.agent.calls.checks import Checks
from nub_lsp.agent.inbox import Submission
from nub_lsp.agent.turn.budget import ContextBudget
from nub_lsp.agent.turn.compose import compose
from nub_lsp.agent.turn.file_updates import report_file_updates
from nub_lsp.agent.turn.runaway import RunawayGuard
from nub_lsp.agent.turn.turn import Turn
from nub_lsp.core.errors import ModelError
from nub_lsp.core.events import Event, Replied, Retrying, Steered, TextDelta, warning
from nub_lsp.core.messages import AssistantMessage, ToolResult, UserMessage

FILE_TOOLS = ("read", "edit", "write", "glob", "grep")  # they change no file but the one named
UNFINISHED = {
    "length": "the reply was cut off by the token limit; "
    "send a message to go on, or raise caps.max_output",
    "refused": "the provider refused to go on with this reply; "
    "reword the request, or choose another model",
    "unknown": "the reply may be unfinished; send a message to go on",
}


async def run_turn(turn: Turn, submission: Submission) -> None:
    session, queue = turn.session, turn.conversation.queue
    guard, window = RunawayGuard(turn.settings.max_steps), ContextBudget(turn)

    session.claim()
    turn.conversation.note_choices()
    message = await compose(turn, submission)
    turn.setup.bring_up_to_date(session)
    await report_file_updates(turn)
    session.add_message(message)
    turn.conversation.begin_changes(turn.context.policy.paths, turn.settings.rules)

    made: list[ToolResult] = []
    checks = Checks(turn.settings.checks, turn.context, turn.emit)
    while True:
        reply = await _next_reply(turn, window)
        session.add_message(reply)  # a call is on disk before it runs
        turn.emit(Replied(usage=reply.usage))
        if reply.stop == "length" and reply.calls:
            turn.emit(warning("the reply was cut off by the token limit"))

        results = await run_calls(turn, reply, submission.read_only)
        if reply.stop == "refused" or (reply.stop in UNFINISHED and not reply.calls):
            raise ModelError(UNFINISHED[reply.stop])
        made += results
        failures = (
            None if reply.calls or queue.steering else await checks.before_finishing(len(made))
        )
        if not (reply.calls or queue.steering or failures):
            break

        if notes := tuple(filter(None, (failures, guard.check(reply.calls, results)))):
            session.add_message(UserMessage(context=notes))
        may_have_written = failures or any(call.name not in FILE_TOOLS for call in reply.calls)
        await report_file_updates(turn, of_all=bool(may_have_written))
        while queue.steering:
            (steering,) = queue.take(queue.steering[0])
            session.add_message(await compose(turn, steering))
            turn.emit(Steered(text=steering.text))

    if submission.afterwards:
        await submission.afterwards(turn.context, made)


async def _next_reply(turn: Turn, window: ContextBudget) -> AssistantMessage:
    await window.make_room()
    may_compact = True
    while True:
        try:
            return await _stream(turn, window)
        except ModelError as error:
            if error.fault != "overflow":
                raise
            if not (may_compact and await window.recover_from_overflow()):
                advice = "/compact summarises it all, and /rewind takes your last message back."
                raise ModelError(f"{error}\n{advice}", "overflow") from None
            may_compact = False


async def _stream(turn: Turn, window: ContextBudget) -> AssistantMessage:
    shown: list[str] = []

    def relay(event: Event) -> None:
        if isinstance(event, TextDelta):
            shown.append(event.text)
        elif isinstance(event, Retrying):
            shown.clear()
            turn.session.bill(event.usage)
        turn.emit(event)

    turn.context.files.seen.sent()
    try:
        reply = await turn.model.reply(window.request, relay)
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
    window.observe(reply)
    return reply
