"""Runs a background task: makes its copy, lets an agent work there, and notes how that ended."""

import asyncio
import contextlib
import threading
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from nub_lsp.agent import scheduling
from nub_lsp.agent.agent import Agent
from nub_lsp.agent.folder import Folder
from nub_lsp.agent.inbox import Submission
from nub_lsp.agent.opening import TASK_SESSIONS, register
from nub_lsp.agent.parallel.copy_folder import NOT_MOUNTED, CopyFolder, note_on_copy
from nub_lsp.agent.parallel.task_list import TaskRecord
from nub_lsp.agent.parallel.task_request import pointed_at_copy
from nub_lsp.agent.role import Role
from nub_lsp.config.layers import Flags
from nub_lsp.config.settings import Rules
from nub_lsp.core.display import fenced, one_line
from nub_lsp.core.errors import NubError, StorageError
from nub_lsp.core.events import Event, Notice, TurnEnded, warning
from nub_lsp.policy.paths import Paths
from nub_lsp.session import history
from nub_lsp.session.session import Session
from nub_lsp.workspace.copies.layout import CopyLayout, Manifest, remove_tree
from nub_lsp.workspace.copies.making import Original, make_copy

STOPPED = "it was stopped"
COPY_IS_GONE = (
    "this session's work in a task's copy is over, so it can only be read; go on with /new"
)
REDO = "An earlier attempt made the changes below. The files have changed since, so work anew:"


class TaskAgent(Agent):
    """Works in a task's copy. The user can open its session, and go on with it there."""

    def __init__(self, folder: CopyFolder, path: Path, run: "TaskRun") -> None:
        super().__init__(folder, path)
        self.ending: TurnEnded | None = None
        self._run = run

    def emit(self, event: Event) -> None:
        if isinstance(event, TurnEnded):
            self.ending = event
        super().emit(event)

    def begin_changes(self, paths: Paths, rules: Rules, request: str | None = None) -> None:
        self._run.follow_turn()
        super().begin_changes(paths, rules, request)


class EndedTaskAgent(Agent):
    """Shows a session that has no copy any more. Its model would take the user's files for one."""

    def __init__(self, home: Folder, path: Path) -> None:
        super().__init__(home, path)
        self.role = Role("task")

    def begin_changes(self, paths: Paths, rules: Rules, request: str | None = None) -> None:
        raise NubError(COPY_IS_GONE)


class TaskRun:
    """One task in this process. It holds the task's lock while it is at work."""

    def __init__(self, home: Folder, record: TaskRecord) -> None:
        self.record = record
        self.agent: TaskAgent | None = None
        self.work: asyncio.Task[None] | None = None
        self._home = home
        self._layout = layout_of(home, record.number)
        self._abandoned = threading.Event()
        home.tasks.runs[record.number] = self

    @property
    def is_at_work(self) -> bool:
        return self.work is not None and not self.work.done()

    def start(self, submission: Submission, flags: Flags, rules: Rules) -> None:
        """Begin on a new copy, with the model and profile of these flags."""
        lock = self._claim()
        self.work = asyncio.create_task(self._work(lock, (submission, flags, rules)))

    def follow_turn(self) -> None:
        """Count as running again, if the user has sent another message to the task's session."""
        if not self.is_at_work:
            stored = self._home.tasks.with_session(self.record.session_id)
            if stored is None or not self._layout.is_whole:
                raise NubError(COPY_IS_GONE)
            self.record = stored
            self.work = asyncio.create_task(self._work(self._claim(), None))

    def open_agent(self, manifest: Manifest | None = None) -> TaskAgent:
        if self.agent is None:
            manifest = manifest or self._layout.read_manifest()
            sessions = self._home.sessions_folder / TASK_SESSIONS
            path = Session.new_path(sessions)
            if self.record.session_id:
                path = sessions / f"{self.record.session_id}.jsonl"
            folder = CopyFolder(self._home, self._layout, manifest, self.record.cwd)
            self.agent = TaskAgent(folder, path, self)
            label = f"task {self.record.number}: {one_line(self.record.title, 40)}"
            self.agent.role = Role("task", label, note=note_on_copy(self._home.project, manifest))
            register(self.agent)
        return self.agent

    async def stop(self) -> None:
        self._abandoned.set()
        if self.agent:
            scheduling.cancel(self.agent)
        if self.work:
            await asyncio.wait([self.work])
        self._abandoned.clear()

    async def close(self) -> None:
        """Stop, and let go of the agent. The stored task stays."""
        await self.stop()
        if self.agent:
            await self.agent.until_idle()
            await self.agent.close()
        self._home.tasks.runs.pop(self.record.number, None)

    def _claim(self) -> BinaryIO:
        lock = self._home.tasks.lock(self.record.number)
        try:
            self._store(status="running", problem="")
        except StorageError:
            lock.close()
            raise
        return lock

    async def _work(self, lock: BinaryIO, start: tuple[Submission, Flags, Rules] | None) -> None:
        with lock:
            try:
                if start:
                    await self._begin(*start)
                problem = await self._outcome()
            except NubError as error:
                problem = str(error)
            except OSError as error:
                problem = f"the project could not be copied: {error.strerror}"
            if not self._layout.is_whole:
                await remove_copy(self._layout)
            self.work = None  # from here on, its record says how it stands
            with contextlib.suppress(StorageError):  # it then reads as interrupted
                self._store(status="failed" if problem else "ready", problem=problem)
        if problem != STOPPED and self._home.runtime.prompts.user.can_answer:
            self._home.notify(_announcement(self.record))

    async def _begin(self, submission: Submission, flags: Flags, rules: Rules) -> None:
        manifest = await self._copy_project(rules)
        if self._abandoned.is_set():
            return
        agent = self.open_agent(manifest)
        agent.choices.choose(model=flags.model, profile=flags.profile, effort=flags.effort)
        self._store(session_id=agent.id)
        assert self._home.project.root
        submission = pointed_at_copy(submission, self._home.project.root, self._layout.tree)
        if diff := self.record.earlier_diff:
            parts = (submission.instructions, REDO, fenced(diff, "diff"))
            submission = replace(submission, instructions="\n".join(filter(None, parts)))
        scheduling.submit(agent, submission, "followUp")

    async def _copy_project(self, rules: Rules) -> Manifest:
        project, workspace = self._home.project, self._home.workspace
        assert project.root
        unsaved = {str(path): await workspace.read(path) or b"" for path in workspace.unsaved()}
        obstacle = await self._home.runtime.sandbox.obstacle()
        is_mounted = not obstacle and not self._layout.folder.is_relative_to(project.root)
        if not is_mounted:
            cause = f" ({obstacle})" if obstacle else ""
            self._home.warn(f"a task's copy cannot be mounted here{cause}: {NOT_MOUNTED}")
        paths = Paths(project, rules.deny_paths)
        original = Original(project.root, paths.is_open_entry, unsaved)
        await remove_copy(self._layout)
        manifest = await asyncio.to_thread(
            make_copy, original, self._layout, is_mounted, self._abandoned
        )
        (self._layout.tree / self.record.cwd).mkdir(parents=True, exist_ok=True)
        return manifest

    async def _outcome(self) -> str:
        """Wait for the agent. Return why it has failed, or nothing."""
        agent = self.agent
        if agent is None:
            return STOPPED
        await agent.until_idle()
        await asyncio.gather(agent.shell.aclose(), agent.folder.stop_servers())
        await agent.until_idle()  # the user may have sent more meanwhile
        branch = agent.session.branch
        facts = {
            "report": history.last_reply(branch),
            "usage": agent.session.usage,
            "model": agent.model_name,
        }
        self.record = self.record.model_copy(update=facts)
        if agent.ending and agent.ending.reason == "done":
            return ""
        return (agent.ending and agent.ending.error) or STOPPED

    def _store(self, **changes: object) -> None:
        self.record = self.record.model_copy(update=changes)
        self._home.tasks.store(self.record)


def layout_of(home: Folder, number: int) -> CopyLayout:
    return CopyLayout(home.tasks.folder_of(number) / "copy")


async def remove_copy(layout: CopyLayout) -> None:
    layout.mark_broken()
    await asyncio.to_thread(remove_tree, layout.folder)


def _announcement(record: TaskRecord) -> Notice:
    number = record.number
    name = f"task {number} ({one_line(record.title, 40)})"
    if record.problem:
        return warning(f"{name} has failed: {record.problem}")
    return Notice(text=f"{name} is ready: /tasks show {number}, /tasks apply {number}")
