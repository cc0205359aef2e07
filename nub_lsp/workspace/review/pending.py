"""All that waits for the user's verdict in one folder. The rest of nub uses only this class."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from nub_lsp.core.errors import NubError, StorageError
from nub_lsp.core.events import ChangesChanged, Emit
from nub_lsp.core.ports import Workspace
from nub_lsp.workspace.changes.entries import Entry
from nub_lsp.workspace.changes.journal import Journal
from nub_lsp.workspace.changes.path_states import state_on_disk
from nub_lsp.workspace.git import Heads
from nub_lsp.workspace.records import is_scratch
from nub_lsp.workspace.review import from_journal, hunks, updates
from nub_lsp.workspace.review.checking import Checker
from nub_lsp.workspace.review.hunks import Presence
from nub_lsp.workspace.review.ledger import Ledger
from nub_lsp.workspace.review.record import FileRecord, TrackedFinding, digest_of_text
from nub_lsp.workspace.review.restoring import restored
from nub_lsp.workspace.review.updates import Circumstances
from nub_lsp.workspace.review.version import Version
from nub_lsp.workspace.review.view import FileView, view_of
from nub_lsp.workspace.text.lines import terminated

WATCH_SECONDS = 1
CHECKED_IN_TURN = 300  # files


class PendingChanges:
    def __init__(
        self,
        emit: Emit,
        workspace: Workspace,
        journal: Callable[[], Journal | None],
        folders: Callable[[], Sequence[Path]],
        may_write: Callable[[], bool],
    ) -> None:
        self.ledger = Ledger(emit, journal, may_write)
        self.listing = self.ledger.listing
        self.views = self.ledger.views
        self._checker = Checker(self.ledger, workspace, folders)
        self._one_check_at_a_time = asyncio.Lock()
        self._waiting: list[Path] = []  # for their turn to be checked

    @property
    def shown(self) -> ChangesChanged:
        return self.listing.shown

    def flush(self) -> None:
        """Store and announce whatever is waiting."""
        self.ledger.save()
        self.listing.flush()

    # Keeping the list true

    async def check(self, paths: Collection[Path] | None = None) -> None:
        """Bring the list up to date with these files, or with all."""
        async with self._one_check_at_a_time:
            await self.ledger.load(paths)
            listed = self.views.keys() if paths is None else self.views.keys() & paths
            for path in listed:
                state = self.views[path].found.state
                if state.kind == "file" and state.digest is None:  # as `follow` leaves it
                    self.ledger.stamps.pop(path, None)
            await self._check_loaded(list(listed))

    async def watch(self) -> None:
        """Notice what other programs do to the files under review, until cancelled."""
        while True:
            with contextlib.suppress(NubError, OSError):  # the next look may fare better
                await self.check_in_turn()
            await asyncio.sleep(WATCH_SECONDS)

    async def check_in_turn(self) -> None:
        """Check all files or, of very many, the next few, as front ends ask at every event."""
        async with self._one_check_at_a_time:
            await self.ledger.load()
            unchecked = self.views.keys() - self.ledger.stamps.keys()
            waiting = self._waiting or list(self.views)
            self._waiting = waiting[:-CHECKED_IN_TURN]
            await self._check_loaded({*unchecked, *waiting[-CHECKED_IN_TURN:]})

    def follow(self, path: Path, pieces: Iterable[str]) -> None:
        """Take in a buffer's text at once."""
        view = self.views.get(path)
        if not view or view.record.text is None or path in self._checker.changing:
            return
        earlier, stamp = self.ledger.stamps.get(path), self._checker.stamp(path, view.record)
        if stamp == earlier or (view.record.is_deleted and not os.path.lexists(path)):
            return
        found = Version.of_text(view.found.state._replace(kind="file", digest=None), None, *pieces)
        if found.text != view.found.text:
            self.ledger.show(path, view.record, found)
            # After mere typing, the next check in turn would only do the same again.
            is_typing = earlier and earlier.on_disk == stamp.on_disk
            self.ledger.stamps[path] = stamp if is_typing else None
            self.listing.announce()

    async def renamed(self, renames: Iterable[tuple[Path, Path]]) -> None:
        """Follow files or folders that the user has renamed."""
        async with self._one_check_at_a_time:
            await self.ledger.load()
            for old, new in renames:
                record = self.ledger.record(old)
                is_nubs = old in self._checker.changing or (record and record.moved_to == new)
                if os.path.lexists(new) and not (is_nubs or os.path.lexists(old)):
                    self._checker.rename(old, new)
            await self._check_loaded(list(self.views))

    def is_missing_from(self, path: Path, saved: str, buffer: str) -> bool:
        """Tell whether a buffer holds a change of nub's that its saved text lacks."""
        if not (record := self.ledger.record(path)):
            return False
        on_disk, in_buffer = (
            hunks.place(record.hunks, record.text or "", terminated(text))
            for text in (saved, buffer)
        )
        return any(
            now.presence in (Presence.INTACT, Presence.TYPED_IN)
            and there.presence is not Presence.INTACT
            and there.text != now.text
            for there, now in zip(on_disk, in_buffer, strict=True)
        )

    # Adding to it

    @contextlib.contextmanager
    def changing(self, paths: Collection[Path]) -> Iterator[None]:
        """Keep nub's own edit from being taken for typing, until it is confirmed."""
        self._checker.changing.update(paths)
        try:
            yield
        finally:
            self._checker.changing.difference_update(paths)
            self.listing.announce()

    def add_edit(self, path: Path, before: Version, after: Version) -> None:
        """Put a file tool's change under review. Call `check` for the file before the change."""
        if is_scratch(path):
            return
        how = Circumstances(Heads().of(path))
        if not before.exists:
            after = after._replace(state=after.state._replace(mode=state_on_disk(path).mode))
        record = from_journal.changed(self.ledger, path, before, after, how)
        if after.exists:
            after = after._replace(state=record.content)  # which knows the file's mode
        self.ledger.put(path, record, after)
        self.ledger.save()

    async def add_entries(self, entries: Sequence[Entry], has_committed: bool = False) -> None:
        """Put journalled changes under review, as those of a command or of a move."""
        if not ((entries or has_committed) and (store := self.ledger.store)):
            return
        async with self._one_check_at_a_time:
            with self.listing.gathering():
                await self.ledger.load({entry.path for entry in entries})
                with contextlib.suppress(StorageError):  # the journal has told of a full disk
                    await from_journal.add(
                        self.ledger, self._checker, store.journal, entries, has_committed
                    )
                if has_committed:
                    await self._checker.check_commits(list(self.views))
                await self.ledger.save_in_thread()

    def note_restored(self, path: Path, before: bytes | None, after: bytes | None) -> None:
        """Follow an undo or a redo of one file."""
        if record := self.ledger.record(path):
            old, new = Version.of_file(path, before), Version.of_file(path, after)
            self.ledger.put(path, restored(record, old, new, Heads().of(path)), new)

    def note_originals(self, restored: Collection[Path], journal: Journal) -> None:
        """Forget a new or moved file where an undo has brought back the one that had its name."""
        for path in journal.paths_no_longer_new().intersection(restored):
            record = self.ledger.record(path)
            if record and (record.is_created or record.moved_from):
                self.ledger.put(path, None)

    def note_deleted_again(self, paths: Collection[Path]) -> None:
        """List these files as deleted, since an undo has removed those that took their place."""
        for path in paths:
            record = self.ledger.record(path)
            if record and not (record.is_created or record.moved_from):
                record.is_deleted = True
                self.ledger.put(path, record)

    async def add_findings(self, findings: Mapping[Path, Sequence[tuple[int, str]]]) -> None:
        """Mark findings, given as lines from 0 with their messages."""
        await self.check(findings.keys())
        for path, remarks in findings.items():
            found = await self._checker.read(path)
            if found.text:
                head, reviewed = Heads().of(path), digest_of_text(found.text)
                tracked = [TrackedFinding(line, text, head, reviewed) for line, text in remarks]
                record = self.ledger.record(path) or FileRecord(found.state, found.text)
                record = updates.reviewed(view_of(record, found), found, tracked)
                self.ledger.put(path, record, found)
        await self.check(findings.keys())  # which learns whether that text is committed already
        self.flush()

    # Taking from it

    def chosen(self, path: Path | None, hunk: str | None) -> dict[Path, FileView]:
        """Return the listed files with this hunk, those at or below this path, or all."""
        files = self.listing.files
        moved_away = {file.moved_from for file in files.values()}
        return {
            each: self.views[each]
            for each, file in files.items()
            if not (file.kind == "deleted" and file.path in moved_away)
            and (path is None or each.is_relative_to(path) or file.moved_from == str(path))
            and (hunk is None or any(shown.id == hunk for shown in file.hunks))
        }

    def keep(self, path: Path | None, hunk: str | None) -> int:
        """Take changes off the list for good. Return in how many files there were any."""
        chosen = self.chosen(path, hunk)
        for each, view in chosen.items():
            if view.kind == "moved" and not hunk and (old_path := view.record.moved_from):
                origin = self.ledger.record(old_path)
                if origin and origin.moved_to == each:
                    self.ledger.put(old_path, None)
            self.ledger.put(each, updates.kept(view, {hunk} if hunk else None), view.found)
        self.flush()
        return len(chosen)

    def drop_findings(self, ids: Collection[str] | None = None) -> None:
        """Remove these findings, or all."""
        for path, view in list(self.views.items()):
            findings = view.record.findings
            left = [each for each in findings if ids is not None and each.id not in ids]
            if left != findings:
                view.record.findings = left
                self.ledger.put(path, view.record, view.found)
        self.flush()

    async def _check_loaded(self, paths: Collection[Path]) -> None:
        await self._checker.check_contents(paths)
        await self._checker.follow_renames()
        if self.ledger.may_write():
            await self._checker.check_commits(paths)
        await self.ledger.save_in_thread()
        self.listing.announce()
