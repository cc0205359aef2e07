"""Decides what becomes of a submission, and starts and ends turns. Nothing here waits."""

import asyncio
from typing import TYPE_CHECKING

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.inbox import SlashCommand, Submission
from nub_lsp.agent.output import blocks_of, plain_text
from nub_lsp.agent.selections import with_snapshots
from nub_lsp.agent.turn.endings import describe_failure, ending_of
from nub_lsp.agent.turn.loop import run_turn
from nub_lsp.agent.turn.progress import TurnProgress
from nub_lsp.agent.turn.turn import prepare
from nub_lsp.context.custom_commands import short_name
from nub_lsp.core.errors import UsageError
from nub_lsp.core.events import Delivery, Notice, TurnEnded, TurnStarted, warning
from nub_lsp.core.prompt import Prompt
from nub_lsp.session.nodes import INTERRUPTED, Ending, MarkNode

if TYPE_CHECKING:
    from nub_lsp.agent.commands.base import Command, Switch

_asides: set[asyncio.Task[None]] = set()  # the event loop holds its tasks only weakly


def submit(agent: Agent, submission: Submission, delivery: Delivery) -> None:
    """Answer the open question with it, start a turn, run it beside the turn, or queue it."""
    refuse_duplicate(agent, submission)
    submission = with_snapshots(submission, agent.folder.project, agent.folder.workspace)
    question = _open_question(agent)
    prompt = agent.runtime.prompts.pending
    if prompt and delivery == "steer" and prompt.split(submission.text)[1]:  # `Deny: REASON`
        agent.runtime.prompts.answer(prompt.id, submission.text)
    elif question and delivery == "steer" and _is_answer(agent, submission):
        agent.runtime.prompts.answer(question.id, submission.text, submission)
    elif not agent.turn:
        agent.inbox.hold(submission)
        _start(agent, submission)
    elif submission.command and (command := _beside_the_turn(agent, submission.command, delivery)):
        aside = asyncio.create_task(_run_aside(agent, command, submission))
        _asides.add(aside)
        aside.add_done_callback(_asides.discard)
    else:
        agent.inbox.enqueue(submission, delivery)


def leave_running(agent: Agent, submission: Submission) -> bool:
    """Carry out a command that leads away from a running turn. Return False for any other."""
    typed = submission.command
    command = _built_in(agent, typed) if typed and agent.turn else None
    if not (typed and command and command.switch):
        return False
    switch = command.switch(agent, typed.argument)
    if switch is None:
        return False
    if switch.agent is not agent:
        _lead_to(agent, switch.agent)
    switch.agent.show(switch.message)
    return True


def refuse_duplicate(agent: Agent, submission: Submission) -> None:
    if agent.inbox.holds(submission.id) or agent.session.has_submission(submission.id):
        raise UsageError(f'the message with the id "{submission.id}" has been sent already')


def cancel(agent: Agent) -> list[Submission]:
    """Stop the turn, and return the queued submissions, which will not be sent."""
    if not agent.turn:
        prompt = agent.runtime.prompts.pending
        if prompt and prompt.session_id == agent.id:  # as a revert's, which belongs to no turn
            agent.runtime.prompts.answer(prompt.id, prompt.choices[0])
        return []
    withdrawn = agent.inbox.withdraw()
    agent.progress.withdrawn += withdrawn
    if not agent.turn.cancelling():  # a second cancel would cut the clean-up short
        agent.turn.cancel()
    return withdrawn


def _open_question(agent: Agent) -> Prompt | None:
    prompt = agent.runtime.prompts.pending
    if prompt and prompt.kind == "question" and prompt.session_id == agent.id:
        return prompt
    return None


def _is_answer(agent: Agent, submission: Submission) -> bool:
    may_answer = submission.may_answer and not submission.is_task
    return may_answer and not is_known_command(agent, submission)


def is_known_command(agent: Agent, submission: Submission) -> bool:
    """Tell a slash command, which never answers a question, from a text such as `/tmp`."""
    if not (command := submission.command):
        return False
    is_custom = short_name(command.name) in agent.custom_command_names
    return bool(_built_in(agent, command) or is_custom or command.name in agent.servers.prompts)


def _built_in(agent: Agent, typed: SlashCommand) -> "Command | None":
    from nub_lsp.agent.commands.registry import COMMANDS

    command = COMMANDS.get(typed.name)
    is_replaced = command and command.is_replaceable and typed.name in agent.custom_command_names
    return None if is_replaced else command


def _beside_the_turn(agent: Agent, typed: SlashCommand, delivery: Delivery) -> "Command | None":
    """Return the command if it is to run now, without waiting for the running turn."""
    command = _built_in(agent, typed)
    first_word = typed.argument.strip().partition(" ")[0].lower()
    if command is None or first_word in command.waiting_actions:
        return None
    only_shows = command.only_shows and not typed.argument and delivery == "steer"
    return command if command.at_once or only_shows else None


async def _run_aside(agent: Agent, command: "Command", submission: Submission) -> None:
    from nub_lsp.agent.commands.base import Switch

    try:
        output = await command.carry_out(agent, submission)
    except Exception as error:  # nobody awaits this task, so it would fail unseen
        agent.emit(warning(describe_failure(error)))
        if command.is_message:
            agent.transcript.add_returned({submission.id: submission.text})
    else:
        assert not isinstance(output, Switch)
        agent.emit_outside_transcript(Notice(text=plain_text(output)))
        agent.transcript.add_output(blocks_of(output))


def _start(agent: Agent, submission: Submission) -> None:
    agent.progress = TurnProgress(submission.id, submission.text)
    agent.inbox.running_subjects = submission.subjects
    agent.folder.has_been_asked = True
    agent.turn = turn = asyncio.create_task(_work(agent, submission))
    turn.add_done_callback(lambda _: _end(agent, turn, submission))
    agent.emit(TurnStarted(text=submission.text, submission_id=submission.id))


async def _work(agent: Agent, submission: Submission) -> "Switch | None":
    if submission.command:
        from nub_lsp.agent.commands import registry

        outcome = await registry.run(agent, submission, submission.command)
        if not isinstance(outcome, Submission):
            return outcome
        submission = outcome
    agent.catch_up()
    await run_turn(await prepare(agent), submission)
    return None


def _end(agent: Agent, turn: "asyncio.Task[Switch | None]", submission: Submission) -> None:
    error = None if turn.cancelled() else turn.exception()
    returned = agent.inbox.withdraw_unstored() + agent.progress.withdrawn
    if error:
        returned += agent.inbox.withdraw()
    ending = ending_of(turn)
    if agent.is_closing and turn.cancelled():
        ending = INTERRUPTED
    _record_end(agent, submission, ending, returned)
    agent.session.release()
    agent.inbox.running_subjects = ()
    agent.folder.flush_review()
    taken_back = agent.progress.taken_back
    agent.turn = None
    agent.progress = TurnProgress()

    successor = agent
    if not ending and (switch := turn.result()):
        successor = _switch(agent, switch)
    agent.emit(
        TurnEnded(
            reason=ending.reason if ending else "done",
            error=ending.error if ending else None,
            code=ending.code if ending else None,
            usage_error=isinstance(error, UsageError),
            returned=tuple(each.text for each in returned),
            returned_ids=tuple(each.id for each in returned),
            taken_back=taken_back,
        )
    )
    if successor.inbox.entries and not successor.turn:
        _start(successor, successor.inbox.take(successor.inbox.entries[0]))


def _record_end(
    agent: Agent, submission: Submission, ending: Ending | None, returned: list[Submission]
) -> None:
    """Show how the turn ended and what it hands back, and store what must outlast the process."""
    agent.transcript.end_turn()
    has_stored_work = agent.recovery.is_recording or agent.session.has_submission(submission.id)
    if ending and has_stored_work:
        agent.store_for_display(MarkNode(ending=ending))
    elif ending:
        agent.transcript.add_unstored(MarkNode(ending=ending))
    unsent = {each.id: each.text for each in returned}
    agent.transcript.add_returned(unsent)
    if agent.recovery.is_recording:
        agent.recovery.finish(agent.session.path, unsent if agent.is_closing else {})


def _switch(agent: Agent, switch: "Switch") -> Agent:
    """Send the front end to another session. What was queued behind the command goes along."""
    successor = switch.agent
    if successor is not agent:
        entries = agent.inbox.entries
        waiting = agent.inbox.withdraw()
        _lead_to(agent, successor)
        for entry, submission in zip(entries, waiting, strict=True):
            successor.inbox.enqueue(submission, entry.delivery)
    successor.show(switch.message)
    return successor


def _lead_to(agent: Agent, successor: Agent) -> None:
    if successor.flags.model == agent.flags.model:
        successor.model_name = successor.model_name or agent.model_name
    successor.announce(previous=agent.id)
