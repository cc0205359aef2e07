"""Finds what a command changed, by comparing the project before and after it."""

import contextlib
import os
import stat
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from nub_lsp.workspace.journal import Entry, Journal, Moment, store, sweep
from nub_lsp.workspace.rewalk import RepeatedWalk

MAX_FILE_BYTES = 2 * 2**20
MAX_TOTAL_BYTES = 256 * 2**20
MAX_FILES = 50_000


class TooLarge(Exception):
    """The project is, for a copy to be kept."""


class Abandoned(Exception):
    pass


class Kept(NamedTuple):
    stamp: str
    digest: str | None  # None: too large to keep
    mode: int


Snapshot = dict[str, Kept]


class Checkpoints:
    """Its methods block. Only files with a new stamp are read, in this process or the next."""

    def __init__(
        self, journal: Journal, folders: Sequence[Path], allowed: Callable[[str], bool]
    ) -> None:
        self._journal = journal
        self._folders = folders
        self._allowed = allowed
        self._walk = RepeatedWalk()
        self._last: Snapshot | None = None

    def take(self, abandoned: threading.Event) -> Snapshot:
        found = self._survey(abandoned)
        if not self._journal.path.exists():  # as after `git clean`
            self._last = None
        with self._journal.opened() as database:
            last = self._last
            if last is None:
                rows = database.execute("SELECT * FROM snapshot")
                last = {os.fsdecode(path): Kept(*rest) for path, *rest in rows}
            snapshot: Snapshot = {}
            for name, status in found.items():
                stamp = f"{status.st_ctime_ns} {status.st_mtime_ns} {status.st_size}"
                kept = last.get(name)
                if (kept is None or self._last is None) and not self._allowed(name):
                    continue
                if kept is None or kept.stamp != stamp:
                    if abandoned.is_set():
                        raise Abandoned
                    digest = store(database, _contents(name, status))
                    kept = Kept(stamp, digest, stat.S_IMODE(status.st_mode))
                    row = (os.fsencode(name), *kept)
                    database.execute("REPLACE INTO snapshot VALUES (?, ?, ?, ?)", row)
                snapshot[name] = kept
            gone = last.keys() - snapshot.keys()
            database.executemany(
                "DELETE FROM snapshot WHERE path = ?", [(os.fsencode(name),) for name in gone]
            )
            if self._last is None:  # also drops the copy of a file that has since been denied
                sweep(database)
        self._last = snapshot
        return snapshot

    def compare(self, before: Snapshot, after: Snapshot, started_ns: int) -> list[Entry]:
        if before == after:
            return []
        entries = []
        known = {kept.digest for kept in before.values()}
        for name in sorted({name for name, _ in before.items() ^ after.items()}):
            old, new = before.get(name), after.get(name)
            # Changed ignore rules make files come and go that the command never touched.
            if new is None and os.path.lexists(name):
                continue
            if old is None and new and int(new.stamp.split()[0]) < started_ns:
                continue
            # Moved in from a place that we do not cover, it may be the only copy.
            is_stranger = new and int(new.stamp.split()[1]) < started_ns and new.digest not in known
            if is_stranger or any(side and side.digest is None for side in (old, new)):
                entries.append(Entry(Path(name), None, None, "uncovered"))
            elif not (old and new) or old[1:] != new[1:]:
                digests = (old.digest if old else None, new.digest if new else None)
                modes = (old.mode if old else None, new.mode if new else None)
                entries.append(Entry(Path(name), *digests, "command", *modes))
        return entries

    def record(self, moment: Moment, entries: Sequence[Entry], saved: Mapping[Path, bytes]) -> None:
        """Up to the editor's last save, a file's changes are the user's."""
        with self._journal.opened() as database:
            for entry in entries:
                if entry.path in saved and entry.source == "command":
                    entry = entry._replace(before=store(database, saved[entry.path]))
                    if entry.before == entry.after:
                        continue
                self._journal.add(database, moment, entry)

    def _survey(self, abandoned: threading.Event) -> dict[str, os.stat_result]:
        found, total = {}, 0
        for folder in self._folders:
            for name, status in self._walk.files_below(folder):
                found[name] = status
                total += status.st_size if status.st_size <= MAX_FILE_BYTES else 0
                if len(found) > MAX_FILES or total > MAX_TOTAL_BYTES:
                    raise TooLarge
                if abandoned.is_set():
                    raise Abandoned
        return found


def _contents(name: str, status: os.stat_result) -> bytes | None:
    if status.st_size <= MAX_FILE_BYTES:
        with contextlib.suppress(OSError), open(name, "rb") as file:
            return file.read()
    return None
