"""Carries out a planned undo or redo. It puts back before it removes, and can stop at any path."""

import asyncio
import contextlib
import errno
import os
import stat
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nub_lsp.core.errors import NubError, StorageError, ToolError
from nub_lsp.platform.files import create_whole, remove_file, replace_file
from nub_lsp.platform.paths import leads_elsewhere, openable
from nub_lsp.platform.spelling import respell
from nub_lsp.workspace.changes.entries import file_state
from nub_lsp.workspace.changes.journal import Journal
from nub_lsp.workspace.changes.path_states import is_on_disk, part_hard_link, set_mode
from nub_lsp.workspace.changes.undo_folders import remove_folder
from nub_lsp.workspace.changes.undo_plan import PATHS_BETWEEN_PAUSES, Plan, Step
from nub_lsp.workspace.changes.versions import CONFLICT, replay
from nub_lsp.workspace.disk import draft_in, read_file
from nub_lsp.workspace.files import Files

DELETING_THREADS = 8


class Restorer:
    """Marks each step of a plan as done or refused. Raises StorageError on a full disk."""

    def __init__(
        self, plan: Plan, files: Files, journal: Journal, on_progress: Callable[[int], None]
    ) -> None:
        self._plan = plan
        self._files = files
        self._journal = journal
        self._on_progress = on_progress
        self._count = 0

    async def run(self) -> None:
        plan = self._plan
        swaps = {step.path for step in plan.pending() if step.swaps_with_folder}
        in_swaps = {step for step in plan.pending() if swaps and _is_within(step.path, swaps)}

        def pending(wanted: Callable[[Step], bool]) -> list[Step]:
            """Return such steps outside the swaps, unless they depend on one that has failed."""
            plan.hold_back()
            return [step for step in plan.pending() if step not in in_swaps and wanted(step)]

        folders = [step for step in plan.pending() if step.target.kind == "folder"]
        for step in plan.pending():
            if step.current.kind == "folder":
                _make_accessible(step)
            if step.changes_spelling:
                with self._attempt(step, completes=False):
                    respell(step.entries[0].path, step.path)
        await self._each(pending(lambda step: step.current.kind == "nothing"), self._create)
        # Hard links are parted first, as a rewrite in place would change both names.
        await self._each(pending(_is_foreign_link), self._replace)
        await self._each(pending(_is_replacement), self._replace)
        plan.hold_back()
        self._swap([step for step in plan.pending() if step in in_swaps])
        removals = pending(lambda step: step.target.kind == "nothing")
        await self._remove_plain_files([step for step in removals if step.current.kind == "file"])
        await self._each([step for step in reversed(removals) if step.is_pending], self._remove)
        for step in reversed(folders):  # last, as a mode can forbid the changes inside
            if not step.refusal:
                with self._attempt(step):
                    set_mode(step.path, step.target.mode)

    async def _each(self, steps: Sequence[Step], act: Callable[[Step], Awaitable[None]]) -> None:
        for step in steps:
            with self._attempt(step):
                await act(step)
            self._advance()
            if self._count % PATHS_BETWEEN_PAUSES == 0:
                await asyncio.sleep(0)

    def _advance(self) -> None:
        self._count += 1
        self._on_progress(self._count)

    @contextlib.contextmanager
    def _attempt(self, step: Step, completes: bool = True) -> Iterator[None]:
        """Refuse the step if this block fails. A full disk stops the whole plan instead."""
        try:
            yield
        except (NubError, OSError) as error:
            cause = error if isinstance(error, OSError) else error.__cause__
            if isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT):
                raise StorageError(
                    f"there is no room on the disk for {step.path}. Each file is whole; make "
                    "room, then give the command again to go on."
                ) from error
            reason = error.strerror if isinstance(error, OSError) else None
            step.refusal = reason or str(error)
        else:
            step.is_done |= completes

    async def _create(self, step: Step) -> None:
        if step.target.kind == "folder":
            step.path.mkdir(parents=True, exist_ok=True)
            return
        draft = self._draft(step, _nearest_folder(step.path))
        try:
            self._place(draft, step)
        finally:
            draft.unlink(missing_ok=True)

    async def _replace(self, step: Step) -> None:
        if step.current.kind == step.target.kind == "file":
            if _is_foreign_link(step):
                part_hard_link(step.path)
            await self._rewrite(step)
            return
        draft = self._draft(step, step.path.parent)
        try:
            self._require_unchanged(step)
            replace_file(draft, step.path)
        finally:
            draft.unlink(missing_ok=True)

    async def _rewrite(self, step: Step) -> None:
        """Change a file through the workspace, so that a buffer and the user's typing are kept."""

        def transform(old: bytes | None) -> bytes | None:
            state, data = replay(self._journal, step.entries, file_state(old), old, step.typing)
            if state.kind != step.target.kind:
                raise ToolError(CONFLICT)
            new = self._journal.blob(state.digest) if data is None else data
            is_as_journalled = (
                step.is_unbroken
                and file_state(old).has_same_content(step.entries[0].before)
                and state.has_same_content(step.wanted)
            )
            step.merged = None if is_as_journalled else (old, new)
            return new

        was_locked = _make_accessible(step)
        try:
            if not step.current.has_same_content(step.target):
                await self._files.restore(step.path, transform)
        except BaseException:
            if was_locked:
                set_mode(step.path, step.current.mode)
            raise
        if step.target.kind == "file" and (was_locked or step.target.mode != step.current.mode):
            set_mode(step.path, step.target.mode)

    async def _remove(self, step: Step) -> None:
        if step.current.kind == "folder":
            remove_folder(self._plan, step)
        elif step.current.kind == "link":
            self._require_unchanged(step)
            step.path.unlink()
        else:
            await self._rewrite(step)

    async def _remove_plain_files(self, steps: Sequence[Step]) -> None:
        """Delete files side by side, as a command can make thousands and the disk makes each wait.

        This passes over those that have changed since, which go through the workspace.
        """
        with ThreadPoolExecutor(DELETING_THREADS) as pool:
            for start in range(0, len(steps), PATHS_BETWEEN_PAUSES):
                in_use = self._files.workspace.unsaved()
                batch = [
                    step
                    for step in steps[start : start + PATHS_BETWEEN_PAUSES]
                    if step.path not in in_use and step.is_as_journalled
                ]
                shares = [batch[first::DELETING_THREADS] for first in range(DELETING_THREADS)]
                list(pool.map(self._delete, shares))
                for _ in batch:
                    self._advance()
                await asyncio.sleep(0)

    def _delete(self, steps: Sequence[Step]) -> None:
        for step in steps:
            with self._attempt(step):
                _make_accessible(step)
                state = file_state(read_file(step.path))
                is_expected = state.kind == "nothing" or state.has_same_content(step.current)
                # Another name of a hard-linked file may have been put back by now.
                if not is_expected and step.path.stat().st_nlink == 1:
                    raise ToolError(CONFLICT)
                remove_file(step.path)

    def _swap(self, steps: Sequence[Step]) -> None:
        """Exchange files and folders that have the same name, with no pause in between.

        What comes back is written under a passing name first, so that it is on the disk before
        what stands in its way goes.
        """
        drafts: dict[Step, Path] = {}
        swaps = {step.path for step in steps if step.swaps_with_folder}
        try:
            for step in steps:
                with self._attempt(step, completes=False):
                    self._require_unchanged(step)
                    if step.target.kind in ("file", "link"):
                        outside = (each for each in step.path.parents if each not in swaps)
                        beside = step.obstacle.path.parent if step.obstacle else next(outside)
                        drafts[step] = self._draft(step, beside)
            self._plan.hold_back()
            for step in reversed(steps):
                if step.is_pending and step.current.kind != "nothing":
                    with self._attempt(step, completes=step.target.kind == "nothing"):
                        (os.rmdir if step.current.kind == "folder" else remove_file)(step.path)
            for step in steps:
                if step.is_pending:
                    with self._attempt(step):
                        if step.target.kind == "folder":
                            step.path.mkdir(exist_ok=True)
                        else:
                            self._place(drafts[step], step)
        finally:
            for draft in drafts.values():
                draft.unlink(missing_ok=True)

    def _draft(self, step: Step, folder: Path) -> Path:
        """Write the step's target under a passing name in this folder."""
        draft = draft_in(folder, step.path)
        remove_file(draft)  # an undo that was killed may have left it
        present = read_file(step.path) if step.current.kind == "file" else None
        _, merged = replay(self._journal, step.entries, step.current, present, step.typing)
        data = (self._journal.blob(step.target.digest) if merged is None else merged) or b""
        if step.target.kind == "link":
            os.symlink(os.fsdecode(data), draft)
            return draft
        try:
            create_whole(openable(draft), data, 0o666 if step.target.mode is None else 0o600)
        except OSError:
            remove_file(draft)
            raise
        set_mode(draft, step.target.mode)
        return draft

    def _place(self, draft: Path, step: Step) -> None:
        path = openable(step.path)
        path.parent.mkdir(parents=True, exist_ok=True)
        if os.path.lexists(path) or leads_elsewhere(step.path):
            raise ToolError(CONFLICT)
        openable(draft).rename(path)

    def _require_unchanged(self, step: Step) -> None:
        """Check a path again just before it goes, as the user may have been at it since."""
        if step.obstacle:
            return
        if not is_on_disk(step.path, step.current) or step.path in self._files.workspace.unsaved():
            raise ToolError(CONFLICT)


def _is_replacement(step: Step) -> bool:
    return {step.current.kind, step.target.kind} <= {"file", "link"}


def _is_foreign_link(step: Step) -> bool:
    """Tell whether writing into this file would change another that a command linked it to."""
    if not (_is_replacement(step) and any(entry.is_replacement for entry in step.entries)):
        return False
    try:
        return step.path.stat().st_nlink > 1
    except OSError:
        return False


def _is_within(path: Path, tops: set[Path]) -> bool:
    return path in tops or not tops.isdisjoint(path.parents)


def _nearest_folder(path: Path) -> Path:
    return next(parent for parent in path.parents if parent.is_dir())


def _make_accessible(step: Step) -> bool:
    """Lift a mode that stands in the way, unless the user set it. Tell whether it did."""
    mode = step.current.mode
    needed = stat.S_IRWXU if step.current.kind == "folder" else stat.S_IRUSR | stat.S_IWUSR
    if mode is None or mode & needed == needed or mode != step.entries[0].before.mode:
        return False
    with contextlib.suppress(OSError):
        step.path.chmod(mode | needed)
    return True
