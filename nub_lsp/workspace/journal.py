"""The bytes of each file before and after nub changed it, in one SQLite file per project."""

import contextlib
import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from nub_lsp.core.errors import StorageError, UsageError
from nub_lsp.workspace.records import open_log

if TYPE_CHECKING:
    from sqlite3 import Connection

VERSION = 1
CONFLICTED = -1
MAX_BYTES = 512 * 2**20
_TABLES = f"""
    PRAGMA auto_vacuum = FULL;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS blobs (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS snapshot (path BLOB PRIMARY KEY, stamp TEXT, digest TEXT, mode INT);
    CREATE TABLE IF NOT EXISTS changes (
        path BLOB NOT NULL, before TEXT, after TEXT, source TEXT NOT NULL, mode_before INT,
        mode_after INT, session TEXT NOT NULL, turn INT NOT NULL, node INT NOT NULL,
        undone INT NOT NULL, id INTEGER PRIMARY KEY AUTOINCREMENT
    );
    PRAGMA user_version = {VERSION};
    COMMIT;
"""


class Moment(NamedTuple):
    """A place in a session, by the numbers of the turn's first node and of the head."""

    session: str
    turn: int
    node: int


class Entry(NamedTuple):
    path: Path
    before: str | None  # a blob's digest; None where there was no file
    after: str | None
    # "uncovered": a command changed a file in a way that nub cannot safely take back.
    source: Literal["tool", "command", "uncovered"] = "tool"
    mode_before: int | None = None
    mode_after: int | None = None
    session: str = ""
    turn: int = 0
    node: int = 0
    undone: int = 0  # from 1, counts the undos of its session; 0 or CONFLICTED while in effect
    id: int = 0


class Journal:
    """Its entries name files from the project's root, so that the project can be moved."""

    def __init__(self, root: Path, max_bytes: int = MAX_BYTES) -> None:
        self.path = root / ".nub" / "journal" / "journal.sqlite"
        self._root = root
        self._max_bytes = max_bytes

    @contextlib.contextmanager
    def opened(self) -> Iterator["Connection"]:
        """One transaction, in any thread."""
        import sqlite3

        try:
            if not self.path.exists():
                open_log(self.path).close()
            with contextlib.closing(sqlite3.connect(self.path, timeout=30)) as database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > VERSION:
                    raise UsageError(f"{self.path} is from a newer nub; upgrade nub to use it")
                if version == 0:
                    database.executescript(_TABLES)
                with database:
                    yield database
        except (OSError, sqlite3.Error) as error:
            raise StorageError(
                f"cannot keep old versions of files in {self.path}: {error}. Nothing was changed "
                "unrecorded. Make room there or, if it is damaged, delete it."
            ) from error

    def record(self, moment: Moment, path: Path, before: bytes | None, after: bytes | None) -> int:
        with self.opened() as database:
            entry = Entry(path, store(database, before), store(database, after))
            return self.add(database, moment, entry)

    def add(self, database: "Connection", moment: Moment, entry: Entry) -> int:
        path, *rest, _ = entry._replace(**moment._asdict())
        name = path.relative_to(self._root) if path.is_relative_to(self._root) else path
        insert = "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)"
        number = database.execute(insert, (os.fsencode(name), *rest)).lastrowid or 0
        self.make_room(database, moment)
        return number

    def strike(self, *numbers: int) -> None:
        """An entry is written ahead of its change, which may then not happen."""
        with self.opened() as database:
            database.executemany("DELETE FROM changes WHERE id = ?", zip(numbers))

    def entries(self, session: str) -> list[Entry]:
        if not self.path.exists():
            return []
        with self.opened() as database:
            rows = database.execute(
                "SELECT * FROM changes WHERE session = ? ORDER BY id", (session,)
            )
            return [Entry(self._root / os.fsdecode(path), *rest) for path, *rest in rows]

    def blob(self, digest: str | None) -> bytes | None:
        if digest is None:
            return None
        with self.opened() as database:
            row = database.execute("SELECT data FROM blobs WHERE digest = ?", (digest,)).fetchone()
        if row is None:
            raise StorageError("its old version is no longer stored")
        return bytes(row[0])

    def set_undone(self, entries: Sequence[Entry], undone: int) -> None:
        with self.opened() as database:
            rows = [(undone, entry.id) for entry in entries]
            database.executemany("UPDATE changes SET undone = ? WHERE id = ?", rows)

    def forget(self, session: str) -> None:
        if self.path.exists():
            with self.opened() as database:
                database.execute("DELETE FROM changes WHERE session = ?", (session,))
                sweep(database)

    def make_room(self, database: "Connection", moment: Moment) -> None:
        """The oldest turns go first, whole, and the current one never."""
        if _size(database) <= self._max_bytes:
            return
        sweep(database)
        turns = database.execute("SELECT session, turn FROM changes GROUP BY 1, 2 ORDER BY min(id)")
        for turn in turns.fetchall():
            if _size(database) > self._max_bytes * 0.8 and turn != (moment.session, moment.turn):
                database.execute("DELETE FROM changes WHERE session = ? AND turn = ?", turn)
                sweep(database)


def store(database: "Connection", data: bytes | None) -> str | None:
    if data is None:
        return None
    digest = hashlib.sha256(data).hexdigest()
    database.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (digest, data))
    return digest


def sweep(database: "Connection") -> None:
    database.execute("""
        DELETE FROM blobs WHERE digest IN (
            SELECT digest FROM blobs EXCEPT SELECT digest FROM snapshot
            EXCEPT SELECT before FROM changes EXCEPT SELECT after FROM changes
        )""")


def _size(database: "Connection") -> int:
    pages, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)
