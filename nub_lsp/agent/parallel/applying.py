"""Merges a task's changes into the user's files as they are now: all of them, or none."""

import contextlib
import os
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import PrivateAttr

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.calls.pipeline import CallScope, PendingCall, run_call
from nub_lsp.agent.parallel import tasks
from nub_lsp.agent.parallel.copy_folder import some_of
from nub_lsp.agent.parallel.task_list import TaskRecord
from nub_lsp.agent.parallel.task_run import layout_of, remove_copy
from nub_lsp.agent.turn.tool_context import build_tool_context
from nub_lsp.config.places import Project, real
from nub_lsp.config.settings import Rules
from nub_lsp.core.display import counted
from nub_lsp.core.errors import NubError, ToolError, UsageError
from nub_lsp.core.messages import UserMessage
from nub_lsp.core.ports import Workspace
from nub_lsp.policy.effects import Effects
from nub_lsp.tools.base import Action, Outcome, ToolContext
from nub_lsp.workspace.copies.changes import Conflict, CopyChange, Version, merged, version_at
from nub_lsp.workspace.files import encoded_like
from nub_lsp.workspace.text.encoding import decode
from nub_lsp.workspace.text.formats import is_notebook

CUT_SHORT = "its apply was cut short; apply it again to finish, or use /undo"


class Conflicts(NubError):
    """The user and the task have changed the same places."""

    code = "conflict"


class _Step(NamedTuple):
    path: Path
    change: CopyChange


async def apply_task(agent: Agent, record: TaskRecord) -> str:
    home, number = agent.folder, record.number
    tasks.refuse_if_running(record)
    if record.status == "applied":
        raise UsageError(f"task {number} has been applied already; /undo takes that back")
    settings = (await agent.approved()).settings
    context = await build_tool_context(agent, settings, {})
    root = home.project.root
    assert root
    with home.tasks.lock(number):
        changes = await tasks.changes_of(home, record)
        every_step = [_Step(root / change.name, change) for change in changes]
        steps = [step for step in every_step if context.policy.paths.is_open(step.path)]
        names = [step.change.name for step in steps]
        conflicts = [step.change.name for step in steps if await _collides(home.workspace, step)]
        if conflicts:
            raise Conflicts(
                f"Nothing was changed, as you and task {number} have both changed the same place "
                f"in {some_of(conflicts)}."
            )
        if steps:
            await _apply_steps(agent, context, settings.rules, record, steps)
        await tasks.close_run(home, number)
        home.tasks.store(record.model_copy(update={"status": "applied", "problem": ""}))
        await remove_copy(layout_of(home, number))
    report = f"applied task {number}: it had changed no file"
    if steps:
        files = counted(len(steps), "file")
        report = f"applied task {number} to {files}: {some_of(names)}; /undo takes it back"
    if denied := {change.name for change in changes}.difference(names):
        report += f"\nleft out, as they are denied: {some_of(list(denied))}"
    return report


async def _apply_steps(
    agent: Agent, context: ToolContext, rules: Rules, record: TaskRecord, steps: Sequence[_Step]
) -> None:
    action = ApplyChanges(steps=tuple(steps))
    note = f'The user is applying the background task "{record.title}": {action.subject}'
    agent.session.add_message(UserMessage(context=(note,)))
    agent.begin_changes(context.policy.paths, rules)
    tasks = agent.folder.tasks
    tasks.store(record.model_copy(update={"problem": CUT_SHORT}))  # in case nub is killed
    call = PendingCall(action, "task", action.tool)
    try:
        outcome = await run_call(CallScope(context, agent.recorder, agent.emit), call)
    finally:
        has_failed = call.outcome is None or call.outcome.is_error
        if has_failed and not action.files_left_changed:
            tasks.store(record)
            agent.seen.notes.append("That task was not applied after all.")
    if outcome.is_error:
        raise NubError(f"task {record.number} was not applied: {outcome.text}")


async def _collides(workspace: Workspace, step: _Step) -> bool:
    change = step.change
    try:
        if change.involves_a_link or step.path.is_symlink():
            return not _is_link_unchanged(step)
        merged(change, await workspace.read(real(step.path)))
    except (Conflict, ToolError):  # the latter if a folder stands in its place
        return True
    return False


def _is_link_unchanged(step: _Step) -> bool:
    """Tell whether a link, or what it replaces, is still as the task found it or left it."""
    now = version_at(step.path)
    if now is None and os.path.lexists(step.path):
        return False
    return now in (step.change.before, step.change.after)


class ApplyChanges(Action):
    tool = "edit"
    preview_format = "diff"

    steps: tuple[_Step, ...]
    _ways_back: list[_Step] = PrivateAttr(default_factory=list)

    @property
    def files_left_changed(self) -> int:
        return len(self._ways_back)

    @property
    def subject(self) -> str:
        return some_of([step.change.name for step in self.steps])

    def effects(self, project: Project) -> Effects:
        return Effects(writes=tuple(step.path for step in self.steps))

    async def preview(self, context: ToolContext) -> str:
        return "".join(step.change.diff() for step in self.steps)

    async def run(self, context: ToolContext) -> Outcome:
        files = [step for step in self.steps if not step.change.involves_a_link]
        done = self._ways_back
        try:
            # Deletions come last, so that whatever stops it has cost nothing.
            for step in sorted(files, key=lambda step: step.change.after is None):
                done.append(await _write(context, step))
            await _set_links_and_modes(context, self.steps)
        except BaseException as error:
            await _take_back(context, done)
            if isinstance(error, Conflict):
                raise ToolError("a file was changed meanwhile; try again") from None
            if isinstance(error, OSError):
                raise ToolError(f"{error.filename}: {error.strerror}") from error
            raise
        _remove_emptied_folders(context.project, self.steps)
        return Outcome("applied", changed=tuple(step.path for step in self.steps))


async def _write(context: ToolContext, step: _Step) -> _Step:
    """Merge one change into its file. Return the step that would take it back."""
    path = real(step.path)
    old = await context.workspace.read(path)
    new = merged(step.change, old)
    if _is_text_edit(old, new) and not is_notebook(path):

        def rewrite(text: str | None) -> str:  # it runs again if the user types meanwhile
            now = None if text is None else encoded_like(old, text)
            file = decode(merged(_change_from(old, new), now) or b"")
            assert file
            return file.text

        await context.files.change(path, rewrite)
    elif new != old:
        await context.files.change_bytes(path, lambda now: merged(step.change, now))
    return _Step(path, _change_from(new, old))


def _change_from(old: bytes | None, new: bytes | None) -> CopyChange:
    before, after = (None if data is None else Version(data) for data in (old, new))
    return CopyChange("", before, after)


def _is_text_edit(old: bytes | None, new: bytes | None) -> bool:
    """Tell whether editing the old file as text gives exactly the new bytes."""
    file = None if new is None or new == old else decode(new)
    if file is None or decode(old or b"") is None:
        return False
    try:
        return encoded_like(old, file.text) == new
    except ToolError:
        return False


async def _take_back(context: ToolContext, done: list[_Step]) -> None:
    """Reverse these steps. Those that cannot be reversed stay in the list."""
    for step in done[::-1]:
        with contextlib.suppress(Conflict, NubError):
            await _write(context, step)
            done.remove(step)
    if done:
        names = some_of([context.project.name_of(step.path) for step in done])
        raise ToolError(f"it broke off, and left {names} changed; /undo takes that back")


async def _set_links_and_modes(context: ToolContext, steps: Sequence[_Step]) -> None:
    """Do what no buffer can hold. A checkpoint journals it, as it would for a command."""
    due = [step for step in steps if step.change.involves_a_link or step.change.changes_mode]
    if not due:
        return
    async with context.files.recorder.around_command(lambda _: None):
        for path, change in due:
            if change.involves_a_link:
                _put(path, change.after)
            if change.after and not change.after.is_link and path.exists():
                mode = stat.S_IMODE(path.stat().st_mode) & ~0o111
                executable_for_readers = (mode & 0o444) >> 2 if change.after.is_executable else 0
                path.chmod(mode | executable_for_readers)


def _put(path: Path, version: Version | None) -> None:
    path.unlink(missing_ok=True)
    if version is None:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if version.is_link:
        path.symlink_to(os.fsdecode(version.data))
    else:
        path.write_bytes(version.data)


def _remove_emptied_folders(project: Project, steps: Sequence[_Step]) -> None:
    for step in steps:
        if step.change.after is None:
            with contextlib.suppress(OSError):  # at the first that is not empty
                for folder in step.path.parents:
                    if project.cwd.is_relative_to(folder):
                        break
                    folder.rmdir()
