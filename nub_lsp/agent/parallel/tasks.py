"""What the user can do with background tasks, but for applying one."""

import asyncio
import contextlib
from dataclasses import replace
from pathlib import Path

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.folder import Folder
from nub_lsp.agent.inbox import Submission
from nub_lsp.agent.opening import register
from nub_lsp.agent.parallel.task_list import TaskRecord
from nub_lsp.agent.parallel.task_request import keep_request, kept_request
from nub_lsp.agent.parallel.task_run import EndedTaskAgent, TaskRun, layout_of
from nub_lsp.core.display import clipped, one_line
from nub_lsp.core.errors import NubError, StorageError, UsageError
from nub_lsp.workspace.copies.changes import CopyChange, changes_in

MAX_RUNNING = 8
MAX_EARLIER_DIFF = 40_000


async def start(agent: Agent, submission: Submission) -> TaskRun:
    """Start a task with this session's model and profile."""
    home = agent.folder.home
    project = home.project
    if project.root is None:
        raise UsageError("a task needs a project: change to its folder, or open it in the editor")
    settings = await agent.trusted_settings()
    await agent.model(settings, settings.model)  # with none, no copy is worth making
    _refuse_if_full(home)
    record = TaskRecord(
        number=home.tasks.reserve(),
        title=one_line(submission.text),
        prompt=submission.text,
        cwd=project.cwd.relative_to(project.root).as_posix(),
    )
    run = TaskRun(home, record)
    try:
        run.start(replace(submission, is_task=True), agent.flags, settings.rules)
    except StorageError:
        del home.tasks.runs[record.number]
        await home.tasks.remove(record.number)
        raise
    with contextlib.suppress(OSError):  # a redo then has the prompt alone
        keep_request(home.tasks.folder_of(record.number), submission)
    return run


async def redo(agent: Agent, record: TaskRecord) -> TaskRun:
    """Start a task again on the files as they are now, and show it what it did before."""
    home = agent.folder.home
    refuse_if_running(record)
    _refuse_if_full(home)
    if not record.prompt:
        raise UsageError(f"task {record.number} has lost its prompt; start anew with /background")
    settings = await agent.trusted_settings()
    diff = record.earlier_diff
    if layout_of(home, record.number).is_whole:
        diff = "".join(change.diff() for change in await changes_of(home, record)) or diff
    await close_run(home, record.number)
    fresh = {"session_id": None, "report": "", "earlier_diff": clipped(diff, MAX_EARLIER_DIFF)}
    run = TaskRun(home, record.model_copy(update=fresh))
    submission = kept_request(home.tasks.folder_of(record.number), record.prompt)
    run.start(submission, agent.flags, settings.rules)
    return run


async def drop(home: Folder, record: TaskRecord) -> None:
    await close_run(home, record.number)
    with home.tasks.lock(record.number):
        layout_of(home, record.number).mark_broken()
    await home.tasks.remove(record.number)


async def close_run(home: Folder, number: int) -> None:
    if run := home.tasks.runs.get(number):
        await run.close()


async def changes_of(home: Folder, record: TaskRecord) -> list[CopyChange]:
    layout = layout_of(home, record.number)
    if not layout.is_whole:
        raise NubError(f"task {record.number} has no copy; /tasks redo {record.number} makes one")
    return await asyncio.to_thread(changes_in, layout)


def refuse_if_running(record: TaskRecord) -> None:
    if record.status == "running":
        number = record.number
        raise UsageError(f"task {number} is still running; wait, or use /tasks stop {number}")


def agent_of(home: Folder, session: Path) -> Agent:
    """Return a new agent for a task's session, which goes on in the copy while that exists."""
    record = home.tasks.with_session(session.stem)
    if record is None or not layout_of(home, record.number).is_whole:
        return register(EndedTaskAgent(home, session))
    return TaskRun(home, record).open_agent()


def _refuse_if_full(home: Folder) -> None:
    if sum(run.is_at_work for run in home.tasks.runs.values()) >= MAX_RUNNING:
        raise UsageError(f"{MAX_RUNNING} tasks are running; wait for one, or stop one with /tasks")
