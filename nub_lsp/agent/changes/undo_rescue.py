"""Keeps copies of the versions of files for which an undo or a redo leaves no place."""

import asyncio
import contextlib
from collections.abc import Sequence
from pathlib import Path

from nub_lsp.agent.changes.undo_report import UndoReport
from nub_lsp.agent.folder import Folder
from nub_lsp.core.errors import StorageError
from nub_lsp.workspace.changes.entries import PathState
from nub_lsp.workspace.changes.journal import Journal
from nub_lsp.workspace.changes.path_states import is_outlived_copy
from nub_lsp.workspace.changes.rescue import REMEDY, drop_old_copies, keep_if_possible, rescue
from nub_lsp.workspace.changes.undo_plan import OUT_OF_REACH, Plan, Step


class Rescuer:
    def __init__(self, folder: Folder, journal: Journal, report: UndoReport) -> None:
        self._workspace = folder.workspace
        self._rescued = folder.project.rescued
        self._reverted = folder.project.reverted
        self._journal = journal
        self._report = report

    async def keep_users_versions(self, plan: Plan) -> None:
        """Keep a copy of each file in which the plan overwrites something of the user's."""
        steps = [step for step in plan.pending() if step.typing.is_overwritten]
        self._report.typed_versions += await self._keep(steps)

    async def keep_outlived_copies(self, plan: Plan) -> None:
        """Keep each copy that an undo discards, if the user has changed its original since."""

        def has_changed(origin: Path, copy: PathState) -> bool:
            if step := plan.steps.get(origin):  # then what counts is how the undo leaves it
                return not any(map(step.target.has_same_content, (step.wanted, copy)))
            return is_outlived_copy(origin, copy)

        def is_outlived(step: Step) -> bool:
            made = (each for each in step.entries if each.before.has_same_content(step.current))
            return any(each.origin and has_changed(each.origin, step.current) for each in made)

        steps = [step for step in plan.pending() if step.discards_content and is_outlived(step)]
        self._report.typed_versions += await self._keep(steps)

    async def keep_what_goes(self, plan: Plan) -> None:
        """Keep a copy of all that the plan discards, since a lost file may live on in it."""
        if await self._keep(plan.discarding()):
            self._report.copies_in = self._rescued

    async def set_aside_unless_exact(self, plan: Plan) -> None:
        """Quietly keep what goes if some file will not be as the journal has it.

        Only an exact plan is sure to put back all that its files were made from.
        """
        if plan.is_exact:
            return
        drop_old_copies(self._reverted)
        for step in plan.discarding():
            await keep_if_possible(self._reverted, step.path, self._workspace)
            await asyncio.sleep(0)

    async def _keep(self, steps: Sequence[Step]) -> list[Path]:
        """Copy the files of these steps as they are now, and return where the copies are."""
        copies = []
        for step in steps:
            data = await self._workspace.read(step.path)
            try:
                copies.append(rescue(self._rescued, step.path, data or b""))
            except OSError as error:
                raise StorageError(
                    f"cannot keep a copy of {self._report.name_of(step.path)} in "
                    f"{self._rescued} ({error.strerror}), so nothing was undone. {REMEDY}"
                ) from error
            await asyncio.sleep(0)
        return copies

    def keep_old_versions(self, plan: Plan) -> None:
        """Hand the user the old version of each file that could not be put back.

        A tool's edit counts once the undo has discarded anything, as its lines may have gone there.
        """
        steps = plan.steps.values()
        has_discarded = any(step.is_done and step.discards_content for step in steps)
        for step in steps:
            if step.refusal == OUT_OF_REACH or not (step.refusal or step.typing.stays):
                continue
            for entry in step.entries:
                old = entry.after  # as the entries are inverted
                is_replaced = old.kind == "file" and not old.has_same_content(entry.before)
                is_first = entry is step.entries[-1]
                if is_replaced and (entry.source == "command" or (has_discarded and is_first)):
                    with contextlib.suppress(OSError, StorageError):
                        data = self._journal.blob(old.digest) or b""
                        copy = rescue(self._rescued, step.path, data)
                        self._report.old_versions[step.path] = copy
