"""Checks the records against the files, and against git."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from nub_lsp.core.errors import NubError
from nub_lsp.core.ports import Workspace
from nub_lsp.platform.paths import leads_elsewhere
from nub_lsp.platform.spelling import is_spelt_otherwise
from nub_lsp.workspace.changes.entries import file_state
from nub_lsp.workspace.changes.path_states import state_on_disk
from nub_lsp.workspace.disk import stamp_of
from nub_lsp.workspace.git import Heads, committed_files
from nub_lsp.workspace.review import commits, renames
from nub_lsp.workspace.review.ledger import Ledger, Stamp, in_batches
from nub_lsp.workspace.review.record import FileRecord
from nub_lsp.workspace.review.version import MISSING, Version
from nub_lsp.workspace.review.view import FileView

FILES_FOR_ONE_GIT = 1_000
CACHED_COMMITTED_FILES = 20  # so that typing in a hunk does not run git again and again


class Checker:
    def __init__(
        self, ledger: Ledger, workspace: Workspace, folders: Callable[[], Sequence[Path]]
    ) -> None:
        self.changing: set[Path] = set()  # by nub, whose edit must not be taken for typing
        self._ledger = ledger
        self._workspace = workspace
        self._folders = folders
        self._newly_missing: set[Path] = set()
        self._settled: dict[Path, tuple[str, FileView]] = {}  # what git was last asked about
        self._committed: dict[tuple[Path, str], bytes | None] = {}

    async def read(self, path: Path, record: FileRecord | None = None) -> Version:
        """Return what is at a path as the user sees it, or nothing if it cannot be read."""
        try:
            state = state_on_disk(path)
            # A buffer can outlive the file that nub deleted.
            if state.kind == "nothing" and record and record.is_deleted:
                return MISSING
            if _has_lost_its_name(path, record):
                return MISSING
            if state.kind not in ("file", "nothing"):
                return Version(state)
            data = await self._workspace.read(path)
        except NubError:
            return MISSING
        state = file_state(data)._replace(mode=state.mode)
        view = self._ledger.views.get(path)
        if view and view.found.text is not None and view.found.state.has_same_content(state):
            return view.found._replace(state=state, data=data)  # which spares a copy of its text
        return Version.of(path, state, data)

    def stamp(self, path: Path, record: FileRecord | None) -> Stamp:
        identity = () if _has_lost_its_name(path, record) else renames.identity_of(path)
        return Stamp(self._workspace.stamp(path), stamp_of(path), identity)

    async def check_contents(self, paths: Collection[Path]) -> None:
        ledger = self._ledger
        async for batch in in_batches(paths):
            for path in batch:
                record = ledger.record(path)
                stamp = self.stamp(path, record)
                if not record or path in self.changing or ledger.stamps.get(path) == stamp:
                    continue
                found = await self.read(path, record)
                if ledger.record(path) is not record or path in self.changing:
                    continue
                ledger.show(path, record, found)
                ledger.stamps[path] = stamp
                if found.exists:
                    record.identity = stamp.identity
                elif record.identity and not record.is_deleted:
                    self._newly_missing.add(path)

    async def follow_renames(self) -> None:
        """Look for the files that have gone, unless a command of nub's may have moved them."""
        store = self._ledger.store
        if not self._newly_missing or (store and store.is_any_nub_at_work()):
            return
        records = {path: self._ledger.record(path) for path in self._newly_missing}
        self._newly_missing = set()
        missing = {
            record.identity: path
            for path, record in records.items()
            if record and record.identity and not (record.is_deleted or os.path.lexists(path))
        }
        found = await asyncio.to_thread(renames.find, missing, self._folders()) if missing else {}
        for old, new in found.items():
            if store and store.has_journalled_move(old, new):
                continue  # nub's own, which a kill kept off the list; an undo takes it back
            if self._ledger.record(old) is records[old]:
                self.rename(old, new)
        await self.check_contents(found.values())

    def rename(self, old: Path, new: Path) -> None:
        """Let the records and the journal follow a file or a folder that the user renamed."""
        ledger = self._ledger
        ledger.note_rename(old, new)
        below = [old] if old in ledger.views else list(ledger.views)
        for path in (each for each in below if each.is_relative_to(old)):
            view, target = ledger.views[path], new / path.relative_to(old)
            if view.record.moved_from == target:
                view.record.moved_from = None
            ledger.put(path, None)
            ledger.put(target, view.record, view.found)

    async def check_commits(self, paths: Collection[Path]) -> None:
        ledger, heads = self._ledger, Heads()
        asking: list[tuple[Path, str]] = []
        async for batch in in_batches(paths, size=FILES_FOR_ONE_GIT):
            for path in batch:
                if not (view := ledger.views.get(path)) or not (head := heads.of(path)):
                    continue
                if commits.reopen(view, head):
                    ledger.put(path, view.record, view.found)
                    view = ledger.views[path]
                last_head, last_view = self._settled.get(path, ("", None))
                is_news = last_head != head or last_view is not view
                if is_news and commits.needs_git(view, head):
                    asking.append((path, head))
        async for wanted in in_batches(asking, size=FILES_FOR_ONE_GIT):
            with contextlib.suppress(NubError):  # without git, the contents alone decide
                await self._settle(wanted, heads)

    async def _settle(self, wanted: Sequence[tuple[Path, str]], heads: Heads) -> None:
        ledger, known = self._ledger, self._committed
        for path, head in wanted:
            if path in ledger.views:
                self._settled[path] = head, ledger.views[path]
        fetched = await committed_files([key[0] for key in wanted if key not in known], heads)
        for path, head in wanted:
            data = known.get((path, head), fetched.get(path))
            view = ledger.views.get(path)
            if view and path not in self.changing and commits.settle(path, view, head, data):
                ledger.put(path, view.record, view.found)
            known[path, head] = data
        self._committed = dict(list(known.items())[-CACHED_COMMITTED_FILES:])


def _has_lost_its_name(path: Path, record: FileRecord | None) -> bool:
    """Tell whether a moved or deleted file only seems to be there.

    The disk may ignore case, or a link to another folder may have taken its folder's place.
    """
    if record and record.is_deleted and os.path.lexists(path) and leads_elsewhere(path.parent):
        return True
    return bool(record and (record.is_deleted or record.moved_from)) and is_spelt_otherwise(path)
