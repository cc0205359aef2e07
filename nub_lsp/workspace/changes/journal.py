"""What nub changed in a project, with the old and new bytes, in one SQLite file.

All sessions and processes in a project share it, so it holds no state of any one turn.
"""

import contextlib
import os
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from nub_lsp.core.errors import StorageError, UsageError
from nub_lsp.platform.locks import lock_shared, try_lock
from nub_lsp.platform.paths import with_slashes
from nub_lsp.workspace.changes import journal_folder
from nub_lsp.workspace.changes import journal_tables as tables
from nub_lsp.workspace.changes.entries import REVERTS, Entry, JournalPosition, PathState, Status
from nub_lsp.workspace.records import open_private

if TYPE_CHECKING:
    from sqlite3 import Connection

MAX_BYTES = 512 * 2**20
# A subagent's entries bear its parent's id, a plus sign and its own. A comma sorts right after.
_OF_SESSION = "(session = :session OR session BETWEEN :session || '+' AND :session || ',')"


class Journal:
    """Its entries name files from the project's root, so that the project can be moved."""

    def __init__(self, root: Path, journals: Path, max_bytes: int = MAX_BYTES) -> None:
        self.root = root
        self._journals = journals
        self._max_bytes = max_bytes
        self._prefix = os.path.join(root, "")
        self._folder: Path | None = None

    @property
    def folder(self) -> Path:
        if self._folder is None or not self._folder.exists():
            with self.storage_errors():
                self._folder = journal_folder.locate(self.root, self._journals)
        return self._folder

    def existing_folder(self, search: bool) -> Path | None:
        """Return its folder if it has one, without creating or changing anything."""
        return self._folder or journal_folder.find(self.root, self._journals, search)

    @contextlib.contextmanager
    def storage_errors(self) -> Iterator[None]:
        import sqlite3

        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise StorageError(
                f"cannot keep old versions of files in {self._folder or self._journals}: {error}. "
                "Nothing was changed by this step. Make room there or, if it is damaged, delete it."
            ) from error

    @contextlib.contextmanager
    def opened(self) -> Iterator["Connection"]:
        """Open one transaction, in any thread."""
        import sqlite3

        path = self.folder / journal_folder.DATABASE
        with self.storage_errors():
            if not path.exists():
                open_private(path).close()
            with contextlib.closing(sqlite3.connect(path, timeout=30)) as database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > tables.VERSION:
                    raise UsageError(f"{path} is from a newer nub; upgrade nub to use it")
                if version < tables.VERSION:
                    database.executescript(tables.TABLES)
                earlier = self.root / ".nub" / "journal" / journal_folder.DATABASE
                if os.path.isfile(earlier) and os.path.realpath(earlier) == str(earlier):
                    tables.import_version_1(database, earlier)
                with database:
                    yield database

    def hold_blobs(self) -> BinaryIO:
        """Keep every nub from deleting old versions, until the returned file is closed.

        A running command needs that, as no entry names the versions that it is replacing yet.
        """
        path = self.folder / "lock"
        with self.storage_errors():
            lock = open_private(path)
            lock_shared(lock)
        return lock

    def add(
        self, position: JournalPosition, entries: Iterable[Entry], blobs: Iterable[bytes] = ()
    ) -> list[int]:
        """Store these entries with any blobs that are new to the journal, and return their ids."""
        place = (position.turn, position.node, position.session, time.time_ns())
        ids = []
        with self.opened() as database:
            for data in blobs:
                tables.store(database, data)
            for entry in entries:
                origin = entry.origin and self.name_of(entry.origin)
                change = (self.name_of(entry.path), *entry.before, *entry.after, entry.source)
                cursor = database.execute(
                    tables.INSERT_CHANGE,
                    (*change, origin, entry.is_replacement, entry.undone, *place),
                )
                ids.append(cursor.lastrowid or 0)
        return ids

    def discard(self, ids: Sequence[int]) -> None:
        """Delete entries, such as one that was written ahead of a change that did not happen."""
        if ids:
            with self.opened() as database:
                database.executemany("DELETE FROM changes WHERE id = ?", zip(ids))

    def move(self, ids: Sequence[int], position: JournalPosition) -> None:
        """Put entries at another place in their session."""
        with self.opened() as database:
            rows = [(position.turn, position.node, entry_id) for entry_id in ids]
            database.executemany("UPDATE changes SET turn = ?, node = ? WHERE id = ?", rows)

    def entries(self, session: str) -> list[Entry]:
        with self.opened() as database:
            query = f"SELECT * FROM changes WHERE {_OF_SESSION} ORDER BY turn, id"
            return [self._entry(row) for row in database.execute(query, {"session": session})]

    def entries_at(self, path: Path) -> list[Entry]:
        """Return every session's entries for one path, the oldest first."""
        with self.opened() as database:
            query = "SELECT * FROM changes WHERE path = ? ORDER BY id"
            return [self._entry(row) for row in database.execute(query, (self.name_of(path),))]

    def entries_of_others(self, session: str, since_ns: int) -> list[tuple[int, Entry]]:
        """Return what other sessions changed, undid or redid since then, each with its time."""
        with self.opened() as database:
            query = "SELECT * FROM changes WHERE time >= ? AND session != ? ORDER BY time, id"
            rows = database.execute(query, (since_ns, session))
            return [(row[-2], self._entry(row)) for row in rows]

    def blob(self, digest: str | None) -> bytes | None:
        if digest is None:
            return None
        with self.opened() as database:
            row = database.execute("SELECT data FROM blobs WHERE digest = ?", (digest,)).fetchone()
        if row is None:
            raise StorageError("its old version is no longer stored")
        return bytes(row[0])

    def blobs(self, digests: Collection[str]) -> dict[str, bytes]:
        """Return those of these blobs that are stored."""
        with self.opened() as database:
            query = "SELECT digest, data FROM blobs WHERE digest = ?"
            return dict(row for digest in digests for row in database.execute(query, (digest,)))

    def entries_of_folders_and_new_files(self) -> list[Entry]:
        """Return the changes in effect that concern a folder, or put another file at a path."""
        with self.opened() as database:
            query = """SELECT * FROM changes WHERE undone <= 0
                AND ('folder' IN (kind_before, kind_after) OR origin NOT NULL OR is_replacement)
                ORDER BY id"""
            return [self._entry(row) for row in database.execute(query)]

    def paths_no_longer_new(self) -> set[Path]:
        """Return the paths at which the last file that nub made has been taken back."""
        query = """SELECT path, undone, max(id) FROM changes
            WHERE kind_before = 'nothing' AND session != ? GROUP BY path"""
        with self.opened() as database:
            rows = database.execute(query, (REVERTS.session,)).fetchall()
        names = (name for name, undone, _ in rows if undone > 0 or undone == Status.ABSENT)
        return {self.root / os.fsdecode(name) for name in names}

    def latest_session(self, other_than: str, undone: bool) -> str | None:
        """Return the session of the latest change that is in effect, or of the latest undone."""
        condition = "undone > 0" if undone else "undone = 0"
        query = f"""SELECT session FROM changes WHERE {condition} AND session NOT IN (?, ?)
            ORDER BY time DESC LIMIT 1"""
        with self.opened() as database:
            row = database.execute(query, (other_than, REVERTS.session)).fetchone()
        return str(row[0]).partition("+")[0] if row else None

    def follow_renames(self, renames: Iterable[tuple[Path, Path]]) -> None:
        """Give the entries of these files or folders their new names."""
        with self.opened() as database:
            for old, new in renames:
                old_name, new_name = self.name_of(old), self.name_of(new)
                prefix = old_name + b"/"
                for column in ("path", "origin"):
                    query = f"""SELECT id, {column} FROM changes
                        WHERE {column} = ? OR substr({column}, 1, ?) = ?"""
                    rows = database.execute(query, (old_name, len(prefix), prefix)).fetchall()
                    renamed = [(new_name + name[len(old_name) :], row) for row, name in rows]
                    database.executemany(f"UPDATE changes SET {column} = ? WHERE id = ?", renamed)

    def set_undone(self, entries: Iterable[Entry], undone: int) -> None:
        """Give these entries a `Status`, or the number of the undo that took them back."""
        # Only an undo or a redo changes the files, so only those count as news to other sessions.
        now = time.time_ns() if undone >= 0 else None
        if rows := [(undone, now, entry.id) for entry in entries]:
            with self.opened() as database:
                update = "UPDATE changes SET undone = ?, time = coalesce(?, time) WHERE id = ?"
                database.executemany(update, rows)

    def forget(self, session: str) -> None:
        with self.opened() as database:
            database.execute(f"DELETE FROM changes WHERE {_OF_SESSION}", {"session": session})
        self.tidy(None, always_sweep=True)

    def tidy(self, current: JournalPosition | None, always_sweep: bool = False) -> bool:
        """Keep the journal within its size, by dropping the oldest turns but never the current.

        Return False, having done nothing, while any nub holds the blobs.
        """
        with self.opened() as database, open_private(self.folder / "lock") as lock:
            is_too_large = tables.size_of(database) > self._max_bytes
            if not (is_too_large or always_sweep):
                return True
            if not try_lock(lock):
                return False
            tables.sweep(database)
            oldest_first = "SELECT session, turn FROM changes GROUP BY 1, 2 ORDER BY min(id)"
            for turn in database.execute(oldest_first).fetchall():
                if not is_too_large or tables.size_of(database) <= self._max_bytes * 0.8:
                    break
                if current is None or not current.is_in_turn(*turn):
                    database.execute(tables.DELETE_REVIEW_UP_TO_TURN, turn)
                    database.execute("DELETE FROM changes WHERE session = ? AND turn = ?", turn)
                    tables.sweep(database)
            database.commit()  # while the lock is still held
        return True

    def name_of(self, path: Path) -> bytes:
        name = "." if path == self.root else str(path).removeprefix(self._prefix)
        return os.fsencode(with_slashes(name))  # the same on every system

    def _entry(self, row: Sequence[Any]) -> Entry:
        source, origin, is_replacement, undone, turn, node, _session, time_ns, number = row[7:]
        return Entry(
            self.root / os.fsdecode(row[0]),
            PathState(*row[1:4]),
            PathState(*row[4:7]),
            source,
            self.root / os.fsdecode(origin) if origin else None,
            bool(is_replacement),
            undone,
            turn,
            node,
            number,
            time_ns,
        )
