"""The user keeps or reverts nub's changes.

Each function takes one hunk, all of one file's or folder's, or all.
"""

import os
from collections.abc import Mapping
from pathlib import Path

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.changes import undo_report
from nub_lsp.agent.changes.undo_questions import FOUND_BY_COMPARISON
from nub_lsp.agent.confirming import confirm
from nub_lsp.agent.folder import Folder
from nub_lsp.core.errors import NubError, ToolError
from nub_lsp.core.events import warning
from nub_lsp.workspace.changes.path_states import part_hard_link
from nub_lsp.workspace.changes.rescue import REMEDY, drop_old_copies, keep_if_possible, rescue
from nub_lsp.workspace.files import text_of
from nub_lsp.workspace.review.hunks import PlacedHunk
from nub_lsp.workspace.review.ledger import in_batches
from nub_lsp.workspace.review.reverting import Reverter
from nub_lsp.workspace.review.surroundings import Surroundings
from nub_lsp.workspace.review.view import FileView
from nub_lsp.workspace.text.formats import is_notebook

_EFFECTS = {"edited": "revert", "created": "delete", "deleted": "restore", "moved": "move back"}


async def keep(folder: Folder, path: Path | None, hunk: str | None) -> int:
    """Take changes off the list. Return in how many files there were any."""
    await _check(folder, path)
    return folder.pending.keep(path, hunk)


async def revert(agent: Agent, path: Path | None, hunk: str | None) -> "RevertOperation":
    """Revert changes, after asking about those that may not be nub's alone."""
    operation = RevertOperation(agent)
    await _check(agent.folder, path)
    drop_old_copies(agent.folder.project.reverted)
    try:
        await operation.run(path, hunk)
    finally:
        agent.folder.pending.flush()
        operation.tell_of_copies()
    return operation


async def original(folder: Folder, path: Path) -> str:
    """Return a file's text without the changes that are under review."""
    await folder.pending.check([path])
    view = folder.pending.views.get(path)
    if view and view.kind and view.record.text is not None:
        return view.original
    if view and view.kind and view.record.is_created:
        return ""
    if view and view.kind and view.record.replaced and folder.journal:
        return text_of(path, folder.journal.blob(view.record.replaced.digest)) or ""
    return await folder.files.read(path) or ""


async def _check(folder: Folder, path: Path | None) -> None:
    folder.has_been_asked = True
    if path and path in folder.pending.views:
        await folder.pending.check([path])
    else:  # it may be a folder, or the old name of a moved file
        await folder.pending.check()


class RevertOperation:
    """One revert, with what came of it."""

    def __init__(self, agent: Agent) -> None:
        self.reverted: list[str] = []  # the names of the files
        self.problems: list[str] = []
        self._agent = agent
        self._folder = agent.folder
        self._surroundings = Surroundings(agent.folder.journal)
        self._reverter = Reverter(agent.folder.files, agent.folder.journal, self._surroundings)
        self._name_of = agent.folder.project.name_of
        self._typed_in: dict[Path, list[PlacedHunk]] = {}
        self._copies: dict[Path, Path] = {}  # where each rescued file is
        self._has_displaced_file = False

    async def run(self, path: Path | None, hunk: str | None) -> None:
        pending = self._folder.pending
        chosen = pending.chosen(path, hunk)
        is_in_bulk = hunk is None and (path is None or len(chosen) > 1 or os.path.isdir(path))
        if is_in_bulk and any(view.by_command for view in chosen.values()):
            if not await self._confirm_found_by_comparison(chosen):
                return
            await pending.check(chosen.keys())
        self._has_displaced_file = any(view.is_displaced for view in pending.views.values())
        self._part_hard_links(chosen)
        # What is gone comes back first, and again later if a new file or folder was in its way.
        order = sorted(chosen, key=lambda each: chosen[each].kind not in ("deleted", "moved"))
        failures = await self._revert_each(order, hunk)
        if len(chosen) > 1:
            failures = await self._revert_each(list(failures), hunk)
        self.problems += failures.values()
        self._surroundings.finish_moves()
        if self._typed_in:
            await self._ask_about_typing()

    def _part_hard_links(self, chosen: Mapping[Path, FileView]) -> None:
        """Do this for all files first, as reverting one name would change the others."""
        for path, view in chosen.items():
            if view.by_command and view.kind in ("created", "edited") and self._is_in_project(path):
                try:
                    if self._surroundings.is_new_hard_link(path):
                        part_hard_link(path)
                except OSError as error:
                    raise NubError(
                        f"nothing was reverted: {self._name_of(path)} is a hard link, and cannot "
                        f"be given its own copy ({error.strerror})"
                    ) from error

    async def _confirm_found_by_comparison(self, chosen: Mapping[Path, FileView]) -> bool:
        lines = [
            f"{_EFFECTS[view.kind]:9} {self._name_of(path)}".replace("\n", "\\n")
            for path, view in chosen.items()
            if view.kind and view.by_command
        ]
        question = f"{FOUND_BY_COMPARISON} Revert them too?"
        return await confirm(
            self._agent, question, "Revert", "\n".join(undo_report.shortened(lines))
        )

    async def _revert_each(
        self, paths: list[Path], hunk: str | None, accepted: Mapping[str, str] | None = None
    ) -> dict[Path, str]:
        """Return why each file that failed did so."""
        failures = {}
        async for batch in in_batches(paths):
            for path in batch:
                try:
                    await self._revert_file(path, hunk, accepted)
                except NubError as error:
                    failures[path] = f"{self._name_of(path)} was not reverted: {error}"
        return failures

    async def _revert_file(
        self, path: Path, hunk: str | None, accepted: Mapping[str, str] | None = None
    ) -> None:
        view = self._folder.pending.views.get(path)
        if view is None or view.kind is None:
            return
        origin = view.record.moved_from if view.kind == "moved" and not hunk else None
        if not all(map(self._is_in_project, (path, origin or path))):
            raise ToolError("it is outside the project")
        if view.has_new_content and view.found.state.kind == "file":
            await self._set_aside(path, view)
        stuck = await self._reverter.revert(path, hunk, accepted)
        if stuck:
            self._typed_in.setdefault(origin or path, []).extend(stuck)
        tried = [each for each in view.hunks if hunk in (None, each.hunk.id)]
        if origin or not stuck or len(stuck) < len(tried):
            self._tell_models(path, view)

    async def _ask_about_typing(self) -> None:
        typed_in, self._typed_in = self._typed_in, {}
        question = (
            f"{undo_report.places(typed_in, self._name_of)}: you have typed in it. "
            "Revert it all the same?"
        )
        diff = undo_report.what_goes(typed_in, self._name_of)
        may_ask = self._agent.user.can_answer and not self._agent.flags.yes
        if may_ask and await confirm(self._agent, question, "Revert", diff, "diff"):
            for path, stuck in typed_in.items():
                for each in stuck:
                    accepted = {each.hunk.id: each.text}
                    failures = await self._revert_each([path], each.hunk.id, accepted)
                    self.problems += failures.values()
            typed_in = self._typed_in  # those that were typed in again while the question was open
        if typed_in:
            places = undo_report.places(typed_in, self._name_of)
            self.problems.append(f"{places} was not reverted: you have typed in it.")

    async def _set_aside(self, path: Path, view: FileView) -> None:
        """Copy a file before its revert, unless all that goes is a file tool's edit.

        A revert has no redo, and nub cannot always tell where a file's text has come from.
        """
        project, workspace = self._folder.project, self._folder.workspace
        if self._may_be_last_copy(path, view):
            data = await workspace.read(path)
            try:
                self._copies[path] = rescue(project.rescued, path, data or b"")
            except OSError as error:
                raise ToolError(
                    f"a copy of it cannot be kept in {project.rescued} ({error.strerror}). {REMEDY}"
                ) from error
        elif view.by_command or view.kind != "edited":
            await keep_if_possible(project.reverted, path, workspace)

    def _may_be_last_copy(self, path: Path, view: FileView) -> bool:
        record, found = view.record, view.found.state
        is_new_notebook = view.kind == "created" and is_notebook(path)
        has_users_outputs = is_new_notebook and not found.has_same_content(record.content)
        is_copy = view.by_command and view.kind != "moved"
        is_orphan = is_copy and self._surroundings.has_lost_its_original(path, found)
        may_hold_a_file = self._has_displaced_file and (view.kind == "created" or view.by_command)
        return record.may_be_last_copy or has_users_outputs or is_orphan or may_hold_a_file

    def tell_of_copies(self) -> None:
        if not self._copies:
            return
        names = undo_report.in_one_line([self._name_of(path) for path in self._copies])
        copies = list(self._copies.values())
        place = self._name_of(copies[0] if len(copies) == 1 else self._folder.project.rescued)
        text = f"{names} may hold something that nub has no other copy of; it is kept in {place}"
        self._folder.notify(warning(text))

    def _is_in_project(self, path: Path) -> bool:
        bases = self._folder.project.bases
        return ".." not in path.parts and any(map(path.is_relative_to, bases))

    def _tell_models(self, path: Path, view: FileView) -> None:
        name = self._name_of(path)
        if name not in self.reverted[-1:]:
            self.reverted.append(name)
        if len(self.reverted) > undo_report.MAX_NAMES_IN_A_LINE:
            name = "more files"
        note = f"The user reverted a change of yours in {name}. Do not make it again unless asked."
        for agent in self._folder.agents:
            if path in agent.seen.written and note not in agent.seen.notes:
                agent.seen.notes.append(note)
