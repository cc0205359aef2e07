"""Merges a task's changes into the user's files as they are now: all of them, or none."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import PrivateAttr

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.calls.pipeline import CallScope, PendingCall, run_call
from nub_lsp.agent.parallel import tasks
from nub_lsp.agent.parallel.task_list import TaskRecord
from nub_lsp.agent.parallel.task_run import layout_of, remove_copy
from nub_lsp.agent.turn.tool_context import build_tool_context
from nub_lsp.config.places import Project, real
from nub_lsp.config.settings import Rules
from nub_lsp.core.display import counted, some_of
from nub_lsp.core.errors import NubError, ToolError, UsageError
from nub_lsp.core.messages import UserMessage
from nub_lsp.core.ports import Workspace
from nub_lsp.policy.effects import Effects
from nub_lsp.session.nodes import MessageNode
from nub_lsp.tools.base import Action, Outcome, ToolContext
from nub_lsp.workspace.copies import placing
from nub_lsp.workspace.copies.changes import Conflict, CopiedFile, CopyChange, merged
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
    home = agent.folder
    number = record.number
    tasks.refuse_if_running(record)
    if record.status == "applied":
        raise UsageError(f"task {number} has been applied already; after /undo, use /redo")
    settings = (await agent.approved()).settings
    context = await build_tool_context(agent, settings, {})
    root = home.project.root
    assert root
    with home.tasks.lock(number):
        changes = await tasks.changes_of(home, record)
        every_step = [_Step(root / change.name, change) for change in changes]
        steps = [step for step in every_step if context.policy.paths.is_open(step.path)]
        names = sorted(step.change.name for step in steps)
        if conflicts := await _conflicts_among(steps, root, home.workspace):
            raise Conflicts(
                f"Nothing was changed, as you and task {number} have both changed the same place "
                f"in {some_of(sorted(conflicts))}."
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
        report += f"\nleft out, as they are denied: {some_of(sorted(denied))}"
    return report


async def _apply_steps(
    agent: Agent, context: ToolContext, rules: Rules, record: TaskRecord, steps: Sequence[_Step]
) -> None:
    action = ApplyChanges(steps=tuple(steps))
    note = f'The user is applying the background task "{record.title}": {action.subject}'
    title = f"apply task {record.number}: {record.title}"
    agent.session.add(MessageNode(message=UserMessage(context=(note,))), title)
    agent.begin_changes(context.policy.paths, rules)
    task_list = agent.folder.tasks
    task_list.store(record.model_copy(update={"problem": CUT_SHORT}))  # in case nub is killed
    call = PendingCall(action, "task", action.tool)
    try:
        outcome = await run_call(CallScope(context, agent.recorder, agent.emit), call)
    finally:
        has_failed = call.outcome is None or call.outcome.is_error
        if has_failed and not action.files_left_changed:
            task_list.store(record)
            agent.seen.notes.append("That task was not applied after all.")
    if outcome.is_error:
        raise NubError(f"task {record.number} was not applied: {outcome.text}")


async def _conflicts_among(steps: Sequence[_Step], root: Path, workspace: Workspace) -> list[str]:
    names = {step.change.name for step in steps}
    conflicts = []
    for path, change in steps:
        if change.is_structural or path.is_symlink():
            fits = placing.can_place(root, change, names) and path not in workspace.unsaved()
        else:
            fits = await _can_merge(workspace, path, change)
        if not fits:
            conflicts.append(change.name)
    return conflicts


async def _can_merge(workspace: Workspace, path: Path, change: CopyChange) -> bool:
    try:
        merged(change, await workspace.read(real(path)))
    except (Conflict, ToolError):  # the latter if a folder stands in its place
        return False
    return True


class ApplyChanges(Action):
    """Make a task's changes in the user's files, and take them back if one fails."""

    tool = "edit"
    preview_format = "diff"

    steps: tuple[_Step, ...]
    _ways_back: list[_Step] = PrivateAttr(default_factory=list)

    @property
    def files_left_changed(self) -> int:
        return len(self._ways_back)

    @property
    def subject(self) -> str:
        return some_of(sorted(step.change.name for step in self.steps))

    def effects(self, project: Project) -> Effects:
        return Effects(writes=tuple(step.path for step in self.steps))

    async def preview(self, context: ToolContext) -> str:
        return "".join(step.change.diff() for step in self.steps)

    async def run(self, context: ToolContext) -> Outcome:
        files = [step for step in self.steps if not step.change.is_structural]
        done = self._ways_back
        try:
            # Deletions come last, so that whatever stops it has cost nothing.
            for step in sorted(files, key=lambda step: step.change.after is None):
                done.append(await _write(context, step))
            await _change_on_disk(context, [step.change for step in self.steps])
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
    before, after = (None if data is None else CopiedFile(data) for data in (old, new))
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
        names = some_of(sorted(context.project.name_of(step.path) for step in done))
        raise ToolError(f"it broke off, and left {names} changed; /undo takes that back")


async def _change_on_disk(context: ToolContext, changes: Sequence[CopyChange]) -> None:
    """Do what no buffer can hold. A checkpoint journals it, as it would for a command."""
    structural = [change for change in changes if change.is_structural]
    of_mode = [change for change in changes if change.changes_mode and not change.is_structural]
    root = context.project.root
    if not (root and (structural or of_mode)):
        return
    async with context.files.recorder.around_command(lambda _: None):
        for change in of_mode:
            if change.after and (root / change.name).exists():  # it may be only a buffer
                placing.set_executable(root / change.name, change.after.is_executable)
        placing.place(root, structural)


def _remove_emptied_folders(project: Project, steps: Sequence[_Step]) -> None:
    for step in steps:
        if step.change.after is None:
            with contextlib.suppress(OSError):  # at the first that is not empty
                for folder in step.path.parents:
                    if project.cwd.is_relative_to(folder):
                        break
                    folder.rmdir()
