"""The loop: ask the model, run what it calls, and go round again until it has nothing to call."""

from collections.abc import Sequence

from nub_lsp.agent.calls.batches import plan_calls, run_calls
from nub_lsp.agent.calls.checks import Checks
from nub_lsp.agent.changes.comments import remove_comment
from nub_lsp.agent.inbox import Submission
from nub_lsp.agent.turn import late_instructions
from nub_lsp.agent.turn.broken_code import reminder_of_errors
from nub_lsp.agent.turn.budget import ContextBudget
from nub_lsp.agent.turn.compose import compose
from nub_lsp.agent.turn.file_updates import report_file_updates
from nub_lsp.agent.turn.limits import UNFINISHED, UnfinishedReplyError
from nub_lsp.agent.turn.runaway import RunawayGuard
from nub_lsp.agent.turn.streaming import stream_reply
from nub_lsp.agent.turn.turn import Turn
from nub_lsp.core.errors import ModelError
from nub_lsp.core.events import Replied, Steered, warning
from nub_lsp.core.messages import AssistantMessage, UserMessage
from nub_lsp.session.nodes import MessageNode
from nub_lsp.session.retrying import changed_since, cut_reply, unanswered_twin

FILE_TOOLS = ("read", "edit", "write", "glob", "grep")  # they change no file but the one named


async def run_turn(turn: Turn, submission: Submission) -> None:
    """Store a submission as a message, and work on it until the model is done."""
    agent, session, inbox = turn.agent, turn.session, turn.agent.inbox
    retried = agent.progress.retried
    if retried and retried.message.text == submission.text:  # a `/retry` of `/plan` or `/review`
        await resume_turn(turn, retried)
        return
    agent.progress.retried = None
    agent.claim()
    agent.store_choices()
    # A hook or a command's snippet may change files before the message is stored.
    agent.begin_changes(turn.context.policy.paths, turn.settings.rules)
    request = await compose(turn, submission)
    if twin := unanswered_twin(session, request):
        agent.take_back(twin)
    turn.setup.bring_up_to_date(session)
    await report_file_updates(turn)
    await late_instructions.append_due(turn)  # so that the message stays last, to be sent again
    session.add(request)
    inbox.settle(submission.id)
    agent.tie_changes_to_request()
    agent.last_submission = submission
    agent.progress.request_node = session.head
    await _loop(turn)
    await _clear_what_asked_for_it(turn, submission)


async def resume_turn(turn: Turn, request: MessageNode) -> None:
    """Go on from the head, with the work that a stored request began."""
    if reply := cut_reply(turn.session):
        turn.agent.take_back(reply)
    turn.agent.progress.request_node = request.id
    turn.agent.store_choices()
    turn.agent.begin_changes(turn.context.policy.paths, turn.settings.rules, request.id)
    if turn.scope.hooks:
        await turn.scope.hooks.start_session_once()
    turn.setup.bring_up_to_date(turn.session)
    await report_file_updates(turn)
    await _loop(turn, changed_since(turn.session, request))
    submission = turn.agent.last_submission
    if submission and submission.id == request.submission:
        await _clear_what_asked_for_it(turn, submission)


async def _clear_what_asked_for_it(turn: Turn, submission: Submission) -> None:
    """Remove the `nub:` comments or the findings that the turn has dealt with."""
    for comment in submission.comments:
        await remove_comment(turn.scope, comment)
    if submission.subjects and turn.scope.changed:
        turn.agent.folder.pending.drop_findings(submission.subjects)


async def _loop(turn: Turn, changed_earlier: Sequence[str] = ()) -> None:
    """Run steps until the turn may end. A resumed turn's earlier changes are owed checks too."""
    agent, session = turn.agent, turn.session
    guard = RunawayGuard(turn.settings.max_steps)
    budget = ContextBudget(turn)
    calls_so_far = len(changed_earlier)
    cost_limit = agent.begin_cost_limit(turn.settings)
    checks = Checks(turn.settings.checks, agent, turn.scope)
    turn.scope.changed += map(turn.context.locate, changed_earlier)
    while True:
        reply = await _next_reply(turn, budget)
        calls, labels = plan_calls(turn, reply)
        # The calls are on disk before they run.
        session.add(MessageNode(message=reply, labels=tuple(labels), window=budget.window))
        turn.emit(Replied(usage=reply.usage))
        if reply.stop == "length" and calls:
            turn.emit(warning("the reply was cut off by the token limit"))

        await run_calls(turn, calls)
        calls_so_far += len(calls)
        if reply.stop == "refused" or (reply.stop in UNFINISHED and not calls):
            raise UnfinishedReplyError(reply.stop)
        if turn.scope.hooks:
            turn.scope.hooks.end_turn_if_asked()

        objection = None
        if not (calls or await _is_steered(turn)):
            objection = await _objection_to_finishing(turn, checks, calls_so_far, reply)
            if not (objection or await _is_steered(turn)):  # a message may have come meanwhile
                break

        cost_limit.check()
        if notes := tuple(filter(None, (objection, guard.check(calls)))):
            session.add_message(UserMessage(context=notes))
        may_have_written = objection or any(call.name not in FILE_TOOLS for call in calls)
        await report_file_updates(turn, of_all=bool(may_have_written))
        await _take_steering(turn)


async def _objection_to_finishing(
    turn: Turn, checks: Checks, calls_so_far: int, reply: AssistantMessage
) -> str | None:
    """Return what sends the model back to work: a failing check, broken code or a Stop hook."""
    if objection := await checks.before_finishing(calls_so_far) or await reminder_of_errors(turn):
        return objection
    if turn.scope.hooks and not await _is_steered(turn):
        return await turn.scope.hooks.before_finishing(reply.text)
    return None


async def _is_steered(turn: Turn) -> bool:
    """Tell whether a message waits to steer the turn. One that a hook refuses does not count."""
    if turn.scope.hooks:
        await turn.scope.hooks.screen_steering()
    return bool(turn.agent.inbox.steering)


async def _take_steering(turn: Turn) -> None:
    inbox = turn.agent.inbox
    while await _is_steered(turn):
        submission = inbox.take(inbox.steering[0])
        turn.session.add(await compose(turn, submission))
        inbox.settle(submission.id)
        turn.emit(Steered(text=submission.text, submission_id=submission.id))


async def _next_reply(turn: Turn, budget: ContextBudget) -> AssistantMessage:
    """Get the model's reply. If the request overflows its window, compact and try once more."""
    await late_instructions.append_due(turn)
    await budget.make_room()
    may_compact = True
    while True:
        try:
            reply = await stream_reply(turn, budget.request)
        except ModelError as error:
            if error.fault != "overflow":
                raise
            if not (may_compact and await budget.recover_from_overflow()):
                advice = "/compact summarises it all, and /rewind takes your last message back."
                raise ModelError(f"{error}\n{advice}", "overflow") from None
            may_compact = False
        else:
            budget.observe(reply)
            return reply
