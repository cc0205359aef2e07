"""Keeps the records in the journal's database, where every nub of the project finds them."""

import contextlib
import os
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from nub_lsp.platform.locks import try_lock
from nub_lsp.workspace.changes import journal_folder
from nub_lsp.workspace.changes import journal_tables as tables
from nub_lsp.workspace.changes.entries import Status
from nub_lsp.workspace.changes.journal import Journal
from nub_lsp.workspace.disk import stamp_of
from nub_lsp.workspace.review.packing import pack, unpack
from nub_lsp.workspace.review.record import FileRecord

if TYPE_CHECKING:
    from sqlite3 import Connection

UNSEEN_SECONDS = 7 * 24 * 3600  # how long a record that shows nothing waits for its text to return
MAX_LOOKED_UP = 100  # files; for more, it is quicker to read all rows
_REVISIONS = "SELECT path, time FROM review"


class RecordStore:
    """Reading creates and changes nothing, so an editor can do it before the first prompt."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self._folder: Path | None = None
        self._has_searched = False
        self._revisions: dict[bytes, int] = {}  # of the rows as this process knows them
        self._stamp: object = None  # of the database, when all rows were last compared

    def outdated(self, paths: Collection[Path] | None = None) -> list[Path]:
        """Return those of these files, or of all, whose record another nub has changed."""
        stamp = stamp_of(self._database) if self._database else None
        if stamp == self._stamp:
            return []
        with self._reading() as database:
            if database is None:
                return []
            if paths is None or len(paths) > MAX_LOOKED_UP:
                revisions = dict(database.execute(_REVISIONS))
                names = list(revisions.keys() | self._revisions.keys())
            else:
                names = [self.journal.name_of(path) for path in paths]
                revisions = _revisions_of(database, names)
            names = [name for name in names if revisions.get(name) != self._revisions.get(name)]
            if paths is None and not names:
                self._stamp = stamp
            changed = [self.journal.root / os.fsdecode(name) for name in names]
            return changed if paths is None else list(set(changed).intersection(paths))
        return []  # the database failed

    def load(self, paths: Sequence[Path]) -> dict[Path, FileRecord | None]:
        records: dict[Path, FileRecord | None] = {}
        query = """SELECT time, record, data FROM review
            LEFT JOIN blobs ON digest = content WHERE path = ?"""
        with self._reading() as database:
            if database is None:
                return {}
            for path in paths:
                name = self.journal.name_of(path)
                records[path] = None
                self._revisions.pop(name, None)
                for revision, packed, content in database.execute(query, (name,)):
                    self._revisions[name] = revision
                    if content is not None:
                        records[path] = unpack(packed, path, content, self.journal)
        return records

    def save(self, records: Mapping[Path, FileRecord | None]) -> None:
        """Store these records, and delete those that are None."""
        now = time.time_ns()
        with self.journal.opened() as database:
            database.execute("DELETE FROM review WHERE expires < ?", (now,))
            for path, record in records.items():
                name = self.journal.name_of(path)
                if record is None:
                    database.execute("DELETE FROM review WHERE path = ?", (name,))
                    continue
                for data in record.unstored:
                    tables.store(database, data)
                digests = (record.content.digest, record.replaced and record.replaced.digest)
                expires = now + UNSEEN_SECONDS * 10**9 if record.is_expiring else None
                row = (name, pack(record, self.journal), *digests, now, expires)
                database.execute("REPLACE INTO review VALUES (?, ?, ?, ?, ?, ?)", row)
        self._folder = self.journal.folder
        for path, record in records.items():
            self._revisions.pop(self.journal.name_of(path), None)
            if record:
                self._revisions[self.journal.name_of(path)] = now
                record.unstored = []

    def has_journalled_move(self, old: Path, new: Path) -> bool:
        """Tell whether nub has moved a file from one path to the other, and not undone that."""
        query = "SELECT 1 FROM changes WHERE origin = ? AND path = ? AND undone = ?"
        values = (self.journal.name_of(old), self.journal.name_of(new), Status.IN_EFFECT)
        with self._reading() as database:
            return bool(database and database.execute(query, values).fetchone())
        return False

    def is_any_nub_at_work(self) -> bool:
        """Tell whether a command or an undo is running, whose changes are not yet recorded."""
        with contextlib.suppress(OSError):
            if self._folder:
                with open(self._folder / "lock", "rb") as lock:
                    return not try_lock(lock)
        return False

    @property
    def _database(self) -> Path | None:
        if self._folder is None:
            self._folder = self.journal.existing_folder(search=not self._has_searched)
            self._has_searched = True
        return self._folder and self._folder / journal_folder.DATABASE

    @contextlib.contextmanager
    def _reading(self) -> Iterator["Connection | None"]:
        """Open the database, if there is one. A failure passes, as the next look tries again."""
        path = self._database
        if not (path and path.exists()):
            yield None
            return
        import sqlite3

        with contextlib.ExitStack() as stack:
            stack.enter_context(contextlib.suppress(sqlite3.Error))
            database = None
            with contextlib.suppress(sqlite3.Error):
                # Read-only, SQLite cannot roll back the transaction of a nub that was killed.
                database = sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=1)
                stack.callback(database.close)
            yield database


def _revisions_of(database: "Connection", names: Sequence[bytes]) -> dict[bytes, int]:
    query = f"{_REVISIONS} WHERE path = ?"
    return dict(row for name in names for row in database.execute(query, (name,)))
