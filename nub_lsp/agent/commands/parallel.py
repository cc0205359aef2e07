"""Commands for background tasks, and for whatever else runs beside this session."""

import asyncio
from typing import TYPE_CHECKING

from nub_lsp.agent import scheduling
from nub_lsp.agent.agent import Agent
from nub_lsp.agent.commands.base import Command, Switch
from nub_lsp.agent.commands.sessions import switch_to_stored
from nub_lsp.agent.confirming import confirm
from nub_lsp.agent.inbox import Submission
from nub_lsp.agent.opening import new_agent
from nub_lsp.agent.output import Block, Diff, Output
from nub_lsp.agent.parallel import overview
from nub_lsp.agent.parallel.task_list import TaskRecord
from nub_lsp.core.errors import NubError, UsageError

if TYPE_CHECKING:
    from nub_lsp.agent.parallel.task_run import TaskRun

USAGE = "/tasks [show|open|apply|stop|redo|drop NUMBER]"


async def _explain_background(agent: Agent, _: str) -> Output:
    raise UsageError("usage: /background PROMPT")


async def start_task(agent: Agent, submission: Submission) -> Output:
    from nub_lsp.agent.parallel import tasks

    return await _started(agent, await tasks.start(agent, submission))


async def _started(agent: Agent, run: "TaskRun") -> Output:
    """Say that a task has started. Where nobody could come back to it, wait for its end."""
    number = run.record.number
    if agent.user.can_answer or run.work is None:
        return f"task {number} has started on a copy of the project; /tasks shows how it goes"
    await asyncio.wait([run.work])
    if run.record.problem:
        failure = NubError(f"task {number} has failed: {run.record.problem}")
        if run.agent and run.agent.ending:
            failure.code = run.agent.ending.code  # a script can tell a limit by it
        raise failure
    return await _show(agent, run.record)


async def _tasks(agent: Agent, argument: str) -> Output | Switch:
    match argument.lower().split():
        case []:
            return _list(agent)
        case ["open", key]:
            return _open(agent, key)
        case ["stop", key] if other := _running_session(agent, key):
            scheduling.cancel(other)
            return f"stopped {other.role.kind} {other.id}"
        case [action, key] if action in _ACTIONS:
            return await _ACTIONS[action](agent, agent.folder.home.tasks.find(key))
    raise UsageError(f"usage: {USAGE}, with a number from /tasks")


def _list(agent: Agent) -> Output:
    agent.folder.home.tasks.look_again()
    others = overview.running_beside(agent.runtime, agent.id)
    lines = [each.line for each in agent.folder.home.tasks.overview()]
    lines += [f"{each.line} · /tasks open|stop {each.key}" for each in others]
    return "\n".join(lines) or "no tasks; /background PROMPT starts one"


def _running_session(agent: Agent, key: str) -> Agent | None:
    other = agent.runtime.agents.get(key)
    return other if other and other.turn and other is not agent else None


def _open(agent: Agent, key: str) -> Switch:
    session_id: str | None = key
    if key.removeprefix("#").isdecimal():
        session_id = agent.folder.home.tasks.find(key).session_id
    switch = switch_to_stored(agent, session_id) if session_id else None
    if switch is None:
        raise UsageError(f"task {key} has no session yet; /tasks says how it stands")
    return switch


def _open_during_a_turn(agent: Agent, argument: str) -> Switch | None:
    words = argument.lower().split()
    return _open(agent, words[1]) if len(words) == 2 and words[0] == "open" else None


async def _show(agent: Agent, record: TaskRecord) -> Output:
    from nub_lsp.agent.parallel import tasks
    from nub_lsp.agent.parallel.task_run import layout_of

    home = agent.folder.home
    line = next(each.line for each in home.tasks.overview() if each.number == record.number)
    blocks: list[Block] = ["\n\n".join(filter(None, (line, record.problem, record.report)))]
    if not layout_of(home, record.number).is_whole:
        return blocks
    changes = await tasks.changes_of(home, record)
    if not changes:
        return [*blocks, "", "it has changed no file"]
    blocks += ["", Diff("".join(change.diff() for change in changes).removesuffix("\n"))]
    if record.status != "running":
        blocks += ["", f"/tasks apply {record.number} merges this into your files"]
    return blocks


async def _apply(agent: Agent, record: TaskRecord) -> Output | Switch:
    from nub_lsp.agent.parallel import applying, tasks

    if agent.role.kind != "session":  # its /undo would not reach the user's files
        return _in_a_new_session(agent, "apply", record)
    try:
        return await applying.apply_task(agent, record)
    except applying.Conflicts as conflicts:
        number = record.number
        question = f"{conflicts} Have task {number} redo its work on the present text?"
        can_ask = agent.user.can_answer and not agent.flags.yes
        if can_ask and await confirm(agent, question, "Redo"):
            return await _started(agent, await tasks.redo(agent, record))
        advice = f"/tasks redo {number} does it again on the present text."
        raise NubError(f"{conflicts} {advice}") from None


async def _stop(agent: Agent, record: TaskRecord) -> Output:
    tasks = agent.folder.home.tasks
    run = tasks.runs.get(record.number)
    if record.status != "running":
        return f"task {record.number} is not running"
    if run is None or not run.is_at_work:
        raise UsageError(f"task {record.number} runs in another nub; stop it there")
    await run.stop()
    return f"stopped task {record.number}; its work stays until /tasks drop {record.number}"


async def _redo(agent: Agent, record: TaskRecord) -> Output | Switch:
    from nub_lsp.agent.parallel import tasks

    if agent.id == record.session_id:  # an agent cannot wait for its own end
        return _in_a_new_session(agent, "redo", record)
    return await _started(agent, await tasks.redo(agent, record))


async def _drop(agent: Agent, record: TaskRecord) -> Output | Switch:
    from nub_lsp.agent.parallel import tasks

    if agent.id == record.session_id:
        return _in_a_new_session(agent, "drop", record)
    await tasks.drop(agent.folder.home, record)
    return f"dropped task {record.number}"


def _in_a_new_session(agent: Agent, action: str, record: TaskRecord) -> Switch:
    if agent.turn is not asyncio.current_task():
        raise UsageError(f"task {record.number} is at work here; stop it first")
    successor = new_agent(agent.folder)
    successor.inbox.enqueue(Submission(f"/tasks {action} {record.number}"), "followUp")
    return Switch(successor, f"started a new session, to {action} the task in")


_ACTIONS = {"show": _show, "apply": _apply, "stop": _stop, "redo": _redo, "drop": _drop}

COMMANDS = (
    Command(
        "/background PROMPT",
        "have a task done on a private copy, while you go on",
        _explain_background,
        run_with_attachments=start_task,
        at_once=True,
        is_replaceable=True,
        is_message=True,
    ),
    Command(
        USAGE,
        "list what runs in the background, or act on it",
        _tasks,
        at_once=True,
        is_replaceable=True,
        switch=_open_during_a_turn,
        waiting_actions=("apply", "open"),
    ),
)
