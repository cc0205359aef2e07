"""Holds a folder's records, each with its view, and keeps them in step with the store."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Collection, Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from nub_lsp.core.errors import NubError
from nub_lsp.core.events import Emit
from nub_lsp.workspace.changes.journal import Journal
from nub_lsp.workspace.review.listing import Listing
from nub_lsp.workspace.review.record import FileRecord
from nub_lsp.workspace.review.renames import identity_of
from nub_lsp.workspace.review.store import RecordStore
from nub_lsp.workspace.review.version import MISSING, Version
from nub_lsp.workspace.review.view import FileView, view_of

FILES_BETWEEN_PAUSES = 10  # a pause lets the editor's messages through

T = TypeVar("T")


class Stamp(NamedTuple):
    """While a file has the same stamp, its view is true."""

    in_workspace: object  # which changes with its buffer too
    on_disk: object
    identity: tuple[int, ...]


class Ledger:
    def __init__(
        self, emit: Emit, journal: Callable[[], Journal | None], may_write: Callable[[], bool]
    ) -> None:
        self.views: dict[Path, FileView] = {}
        self.listing = Listing(emit)
        self.stamps: dict[Path, Stamp | None] = {}  # of the files, when their views were made
        self.may_write = may_write  # not before the user's first prompt or verdict
        self._journal = journal
        self._store: RecordStore | None = None
        self._unsaved: set[Path] = set()
        self._renames: list[tuple[Path, Path]] = []  # that the journal has yet to follow

    @property
    def store(self) -> RecordStore | None:
        """The store of the present project, as an editor can change its folders."""
        journal = self._journal()
        if journal is None:
            self._store = None
        elif self._store is None or self._store.journal.root != journal.root:
            self._store = RecordStore(journal)
        return self._store

    def record(self, path: Path) -> FileRecord | None:
        view = self.views.get(path)
        return view.record if view else None

    def show(self, path: Path, record: FileRecord, found: Version) -> FileView:
        """Make the view of a record anew, for this version of its file."""
        if found.text is not None and found.text == record.text:
            found = found._replace(text=record.text)  # one copy is enough
        view = self.views[path] = view_of(record, found)
        self.listing.update(path, view)
        if record.is_expiring and (view.kind or view.findings):
            self._unsaved.add(path)
        return view

    def put(self, path: Path, record: FileRecord | None, found: Version = MISSING) -> None:
        """Replace a file's record. It reaches the store at the next `save`."""
        self._unsaved.add(path)
        self.stamps.pop(path, None)
        if record is None or record.is_empty:
            self._drop(path)
        else:
            record.identity = identity_of(path)
            self.show(path, record, found)

    def note_rename(self, old: Path, new: Path) -> None:
        self._renames.append((old, new))

    async def load(self, paths: Collection[Path] | None = None) -> None:
        """Take in what other nubs have stored of these files, or of all."""
        if not (store := self.store):
            return
        outdated = [path for path in store.outdated(paths) if path not in self._unsaved]
        async for batch in in_batches(outdated, size=5 * FILES_BETWEEN_PAUSES):
            batch = [path for path in batch if path not in self._unsaved]
            for path, record in store.load(batch).items():
                self.stamps.pop(path, None)
                if record:  # it is shown once it has been checked against its file
                    self.views[path] = FileView(record, MISSING, None)
                else:
                    self._drop(path)

    def save(self) -> None:
        """Store what has changed. On a full disk it stays in memory, for the next time."""
        if not (self.may_write() and (self._unsaved or self._renames) and (store := self.store)):
            return
        with contextlib.suppress(NubError):
            if self._renames:
                store.journal.follow_renames(self._renames)
                self._renames = []
            store.save(self._records_to_save())
            self._unsaved.clear()

    async def save_in_thread(self) -> None:
        """Do the same after a change to many files, without holding the editor up."""
        are_many = len(self._unsaved) > FILES_BETWEEN_PAUSES
        if self.may_write() and are_many and (store := self.store):
            records = self._records_to_save()
            with contextlib.suppress(NubError):
                await asyncio.to_thread(store.save, records)
                self._unsaved -= {path for path in records if self.record(path) is records[path]}
        self.save()

    def _records_to_save(self) -> dict[Path, FileRecord | None]:
        for path in self._unsaved:
            if view := self.views.get(path):
                view.record.is_expiring = not (view.kind or view.findings)
        return {path: self.record(path) for path in self._unsaved}

    def _drop(self, path: Path) -> None:
        self.views.pop(path, None)
        self.listing.update(path, None)


async def in_batches(
    items: Iterable[T], size: int = FILES_BETWEEN_PAUSES
) -> AsyncIterator[list[T]]:
    """Yield a few items at a time, and let other tasks run in between."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
        if len(batch) == size:
            await asyncio.sleep(0)


async def with_pauses(items: Iterable[T], every: int) -> AsyncIterator[T]:
    async for batch in in_batches(items, every):
        for item in batch:
            yield item
