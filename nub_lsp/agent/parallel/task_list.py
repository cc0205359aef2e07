"""A project's background tasks, as they are stored in the user's state folder."""

import asyncio
import contextlib
import os
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal

from pydantic import ValidationError

from nub_lsp.agent.parallel import overview
from nub_lsp.core.errors import StorageError, UsageError
from nub_lsp.core.events import ParallelWork, WorkStatus
from nub_lsp.core.messages import Usage
from nub_lsp.core.record import Record, Text
from nub_lsp.platform.locks import try_lock
from nub_lsp.workspace.disk import stamp_of, write_file
from nub_lsp.workspace.records import open_private, private_folder

if TYPE_CHECKING:
    from nub_lsp.agent.folder import Folder
    from nub_lsp.agent.parallel.task_run import TaskRun

RECORD = "task.json"
INTERRUPTED = "nub ended before it did"


class TaskRecord(Record):
    version: Literal[1] = 1
    number: int
    title: Text
    prompt: Text
    status: Literal["running", "ready", "failed", "applied"] = "running"
    session_id: str | None = None
    cwd: Text = "."  # from the project's root
    model: str | None = None
    usage: Usage = Usage()
    report: Text = ""  # the model's last words
    problem: Text = ""  # why it failed
    earlier_diff: Text = ""  # of the attempt that it redoes


class TaskList:
    """Any nub in the project sees every task. The one that works on a task holds its lock."""

    def __init__(self, folder: "Folder") -> None:
        self.runs: dict[int, TaskRun] = {}  # those that have an agent in this process
        self._folder = folder
        self._records: dict[int, TaskRecord] = {}
        self._read_at: object = None
        self._last_location: Path | None = None

    @property
    def location(self) -> Path:
        self._last_location = self._folder.project.tasks
        return self._last_location

    def folder_of(self, number: int) -> Path:
        return self.location / str(number)

    def all(self) -> list[TaskRecord]:
        """Return the tasks in order. The files are read again only if some nub has changed one."""
        # Finding the project anew would be half the cost of each code action.
        location = self._last_location or self.location
        stamp = (location, stamp_of(location))
        if stamp != self._read_at:
            self._read_at = stamp
            self._records = {number: self._read(number) for number in self._numbers()}
        return [self._as_it_stands(record) for record in self._records.values()]

    def look_again(self) -> None:
        """Have `all` find the project anew, as an editor's folders can change."""
        self._read_at = self._last_location = None

    def find(self, name: str) -> TaskRecord:
        self.look_again()
        for record in self.all():
            if str(record.number) == name.removeprefix("#"):
                return record
        raise UsageError(f'there is no task "{name}"; /tasks lists them')

    def with_session(self, session_id: str | None) -> TaskRecord | None:
        """Return a session's task. Its number would not do: after a drop, that is used again."""
        self._read_at = None
        return next((each for each in self.all() if each.session_id == session_id), None)

    def reserve(self) -> int:
        """Take the next number. Two nubs at once get different ones."""
        try:
            private_folder(self.location)
            while True:
                number = max(self._numbers(), default=0) + 1
                with contextlib.suppress(FileExistsError):
                    self.folder_of(number).mkdir()
                    return number
        except OSError as error:
            raise self._unwritable(error) from error

    def lock(self, number: int) -> BinaryIO:
        """Become the one process that works on a task, until the returned file is closed."""
        try:
            file = open_private(self.folder_of(number) / "lock")
        except OSError as error:
            raise self._unwritable(error) from error
        if not try_lock(file):
            file.close()
            raise UsageError(f"task {number} is in use by another nub; wait, or stop it there")
        return file

    def store(self, record: TaskRecord) -> None:
        try:
            data = record.model_dump_json().encode()
            write_file(self.folder_of(record.number) / RECORD, data, 0o600)
            os.utime(self.location)  # which is all that `all` looks at
        except OSError as error:
            raise self._unwritable(error) from error
        finally:
            self._changed()

    async def remove(self, number: int) -> None:
        """Delete a task with its copy, which may be large."""
        from nub_lsp.workspace.copies.layout import remove_tree

        await asyncio.to_thread(remove_tree, self.folder_of(number))
        self._changed()

    def overview(self) -> tuple[ParallelWork, ...]:
        return tuple(map(self._work_of, self.all()))

    def _changed(self) -> None:
        self._read_at = None
        self._folder.announce_work(always=True)

    def _numbers(self) -> list[int]:
        try:
            return sorted(int(name) for name in os.listdir(self.location) if name.isdecimal())
        except OSError:
            return []

    def _read(self, number: int) -> TaskRecord:
        try:
            return TaskRecord.model_validate_json((self.folder_of(number) / RECORD).read_bytes())
        except (OSError, ValidationError):
            problem = "its record is damaged, or from a newer nub"
            return TaskRecord(number=number, title="?", prompt="", status="failed", problem=problem)

    def _as_it_stands(self, record: TaskRecord) -> TaskRecord:
        """Return a task that is stored as running as failed, if no process is running it."""
        run = self.runs.get(record.number)
        if run and run.is_at_work:
            return run.record
        if record.status != "running":
            return record
        try:
            with (self.folder_of(record.number) / "lock").open("rb") as file:
                is_abandoned = try_lock(file)
        except OSError:
            is_abandoned = True
        if is_abandoned:
            return record.model_copy(update={"status": "failed", "problem": INTERRUPTED})
        return record

    def _work_of(self, record: TaskRecord) -> ParallelWork:
        status: WorkStatus = record.status
        doing = record.problem
        usage = record.usage
        model = record.model
        run = self.runs.get(record.number)
        if run and run.is_at_work:
            doing = "copying the project"
        if run and run.is_at_work and run.agent and run.agent.turn:
            status = overview.status_of_running(run.agent)
            doing = run.agent.progress.doing
            usage = run.agent.session.usage
            model = run.agent.model_name
        return overview.described(
            ParallelWork(
                key=str(record.number),
                kind="task",
                number=record.number,
                session_id=record.session_id,
                title=record.title,
                status=status,
                doing=doing,
                model=model,
                usage=usage,
                actions=overview.actions_for_task(status),
            )
        )

    def _unwritable(self, error: OSError) -> StorageError:
        return StorageError(
            f"cannot keep the task in {self.location}: {error.strerror}; "
            "make room or mend the permissions there"
        )
