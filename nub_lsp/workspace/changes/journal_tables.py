"""The journal's SQLite tables, and the import of a journal of version 1."""

import contextlib
import os
import secrets
from pathlib import Path
from typing import TYPE_CHECKING

from nub_lsp.core.errors import StorageError
from nub_lsp.workspace.changes.entries import Status, digest_of

if TYPE_CHECKING:
    from sqlite3 import Connection

VERSION = 3
TABLES = f"""
    PRAGMA auto_vacuum = FULL;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS blobs (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
    -- The files as the last checkpoint found them, so that the next reads only what has changed.
    CREATE TABLE IF NOT EXISTS snapshot (path BLOB PRIMARY KEY, stamp TEXT, digest TEXT);
    CREATE TABLE IF NOT EXISTS changes (
        path BLOB NOT NULL,
        kind_before TEXT NOT NULL, before TEXT, mode_before INT,
        kind_after TEXT NOT NULL, after TEXT, mode_after INT,
        source TEXT NOT NULL, origin BLOB, is_replacement INT NOT NULL, undone INT NOT NULL,
        turn INT NOT NULL, node INT NOT NULL, session TEXT NOT NULL,
        time INT NOT NULL,  -- of the change, or of its last undo or redo, in nanoseconds
        id INTEGER PRIMARY KEY AUTOINCREMENT
    );
    CREATE INDEX IF NOT EXISTS changes_by_time ON changes (time);
    -- The files under review. The two columns after `record` name the blobs that it needs.
    CREATE TABLE IF NOT EXISTS review (
        path BLOB PRIMARY KEY, record BLOB NOT NULL, content TEXT, replaced TEXT,
        time INT NOT NULL, expires INT
    );
    CREATE INDEX IF NOT EXISTS review_by_expiry ON review (expires);
    CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT);
    INSERT OR IGNORE INTO facts VALUES ('generation', hex(randomblob(8)));
    PRAGMA user_version = {VERSION};
    COMMIT;
"""
DELETE_REVIEW_UP_TO_TURN = """DELETE FROM review
    WHERE time <= (SELECT min(time) FROM changes WHERE session = ? AND turn = ?)"""
INSERT_CHANGE = "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)"


def store(database: "Connection", data: bytes) -> str:
    """Keep these bytes, and return their digest."""
    digest = digest_of(data)
    # Given as a parameter, the bytes would be copied twice.
    insert = "INSERT OR IGNORE INTO blobs VALUES (?, zeroblob(?))"
    cursor = database.execute(insert, (digest, len(data)))
    if cursor.rowcount and cursor.lastrowid is not None:
        with database.blobopen("blobs", "data", cursor.lastrowid) as blob:
            blob.write(data)
    return digest


def sweep(database: "Connection") -> None:
    """Delete the blobs that no table names."""
    deleted = database.execute("""
        DELETE FROM blobs WHERE digest IN (
            SELECT digest FROM blobs EXCEPT SELECT digest FROM snapshot
            EXCEPT SELECT before FROM changes EXCEPT SELECT after FROM changes
            EXCEPT SELECT content FROM review EXCEPT SELECT replaced FROM review
        )""")
    if deleted.rowcount:
        database.execute("REPLACE INTO facts VALUES ('generation', ?)", (secrets.token_hex(8),))


def generation(database: "Connection") -> str:
    """Return a word that changes whenever blobs are deleted, which outdates remembered digests."""
    return str(database.execute("SELECT value FROM facts WHERE name = 'generation'").fetchone()[0])


def size_of(database: "Connection") -> int:
    (pages,) = database.execute("PRAGMA page_count").fetchone()
    (free_pages,) = database.execute("PRAGMA freelist_count").fetchone()
    (page_size,) = database.execute("PRAGMA page_size").fetchone()
    return int((pages - free_pages) * page_size)


def import_version_1(database: "Connection", path: Path) -> None:
    """Move a journal that an earlier nub kept in the project into this one."""
    import sqlite3

    try:
        with contextlib.closing(sqlite3.connect(path, timeout=30)) as old, database:
            if old.execute("PRAGMA user_version").fetchone() == (1,):
                _copy_changes(old, database)
        path.unlink(missing_ok=True)
    except (OSError, sqlite3.Error) as error:
        raise StorageError(
            f"cannot take over the old versions of files in {path}: {error}. "
            "Make room or, if it is damaged, delete it."
        ) from error


def _copy_changes(old: "Connection", database: "Connection") -> None:
    rows = old.execute("SELECT * FROM changes ORDER BY id").fetchall()
    receipt = f"imported {digest_of(os.fsencode(repr(rows)))}"
    if not database.execute("INSERT OR IGNORE INTO facts VALUES (?, '')", (receipt,)).rowcount:
        return  # another nub has done it, or this one was killed before it deleted the file
    used = "SELECT before FROM changes UNION SELECT after FROM changes"
    for (data,) in old.execute(f"SELECT data FROM blobs WHERE digest IN ({used})"):
        store(database, bytes(data))  # hashed again, as the file may have come with a clone
    for row in rows:
        name, before, after, source, mode_before, mode_after, session, turn, node, undone, _ = row
        kinds = ["nothing" if digest is None else "file" for digest in (before, after)]
        if source == "uncovered":
            source, kinds, undone = "command", ["uncovered", "uncovered"], Status.IN_EFFECT
        states = (kinds[0], before, mode_before, kinds[1], after, mode_after)
        database.execute(
            INSERT_CHANGE, (name, *states, source, None, False, undone, turn, node, session, 0)
        )
    # Version 1 missed a file that a link or a folder replaced, and any ignored file that went.
    # Marked as not wholly recorded, its commands are undone with a copy of all that is discarded.
    commands = "SELECT turn, min(node), session FROM changes WHERE source != 'tool' GROUP BY 1, 3"
    unknown = ("uncovered", None, None)
    for place in old.execute(commands):
        change = (b".", *unknown, *unknown, "unrecorded", None, False, Status.ABANDONED)
        database.execute(INSERT_CHANGE, (*change, *place, 0))
