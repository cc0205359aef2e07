"""Notes what is at each path of a project, and keeps a copy of each file that undo covers."""

import contextlib
import os
import re
import stat
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from nub_lsp.platform.paths import is_plain_folder, with_slashes
from nub_lsp.platform.spelling import is_spelt_otherwise
from nub_lsp.workspace.changes import journal_tables as tables
from nub_lsp.workspace.changes.entries import IGNORED, UNCOVERED, Kind, PathState
from nub_lsp.workspace.changes.journal import Journal
from nub_lsp.workspace.disk import DRAFT_NAME
from nub_lsp.workspace.git import NEVER_ENTERED
from nub_lsp.workspace.records import RECORD_FOLDERS
from nub_lsp.workspace.search.walk import Unreadable, listings_below

if TYPE_CHECKING:
    from sqlite3 import Connection

MAX_FILE_BYTES = 2 * 2**20
MAX_TOTAL_BYTES = 256 * 2**20
MAX_FILES = 50_000
MAX_FILES_AFTERWARDS = 250_000  # a command that began under the limit may end above it
MAX_TRACKED_BUT_IGNORED = 2_000  # in one folder; more are dependencies, and slow each command
MAX_IGNORED_WATCHED = 2_000  # entries inside ignored folders, the shallowest first

# Tools make these again, so nothing is lost with them.
_NOT_WATCHED = frozenset((
    *NEVER_ENTERED, ".nub", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache",
    "node_modules", ".venv", ".tox", ".coverage", ".DS_Store",
))  # fmt: skip
_RECORD_FOLDER = "|".join(map(re.escape, RECORD_FOLDERS))
_OWN_RECORDS = re.compile(rf"/\.nub$|/{DRAFT_NAME}$|/({_RECORD_FOLDER})(/|$)")

_Statuses = dict[str, os.stat_result]  # by path


class TooLarge(Exception):
    """The project is too large for a copy of it to be kept."""

    def __init__(self) -> None:
        super().__init__(
            f"the project has over {MAX_FILES:,} files or {MAX_TOTAL_BYTES >> 20} MiB "
            "that are not ignored"
        )


class Abandoned(Exception):
    """Nobody waits for this checkpoint any more."""


class Stamp(NamedTuple):
    """What the file system says about a path. It differs whenever the contents do."""

    changed_ns: int
    modified_ns: int
    size: int
    inode: int
    mode: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        return cls(*_stamp_fields(status))


class FileSnapshot(NamedTuple):
    stamp: Stamp
    state: PathState


class Checkpoint(NamedTuple):
    """A path that it does not list held nothing, unless it lies in one of the `unlisted`."""

    paths: dict[str, FileSnapshot]
    unlisted: set[str]  # the folders that are ignored or cannot be read
    begun_ns: int
    ended_ns: int

    def copied_files(self) -> Iterator[str]:
        return (name for name, each in self.paths.items() if each.state.kind == "file")

    def other_names_of(self, path: Path) -> list[Path]:
        """Return the copied files that are hard links to this one."""
        with contextlib.suppress(OSError):
            status = path.stat()
            if status.st_nlink > 1:
                inodes = {name: self.paths[name].stamp.inode for name in self.copied_files()}
                linked = [Path(name) for name, inode in inodes.items() if inode == status.st_ino]
                return [each for each in linked if each != path and each.samefile(path)]
        return []


class Checkpoints:
    """Takes checkpoints of some folders, for any number of sessions. Its methods block.

    Only files with a new stamp are read, in this process or the next.
    """

    def __init__(
        self, journal: Journal, folders: Sequence[Path], allowed: Callable[[str], bool]
    ) -> None:
        self._journal = journal
        self.folders = folders
        self._allowed = allowed
        self._one_at_a_time = threading.Lock()
        self._last: dict[str, FileSnapshot] = {}
        self._generation: str | None = None  # of the blobs that `_last` names

    def take(
        self,
        abandoned: threading.Event,
        also_covered: Iterable[str] = (),
        *,
        afterwards: bool = False,
        copying: bool = True,
    ) -> Checkpoint:
        """Take a checkpoint. The caller must hold the journal's blobs for as long as it needs it.

        It copies the `also_covered` files even if they are ignored, though never a denied one.
        Without `copying`, as on a full disk, a file that has changed counts as not covered.
        """
        begun_ns = time.time_ns()
        with self._one_at_a_time:
            covered, ignored, unlisted = self._survey(abandoned, afterwards)
            for name in also_covered:
                if name not in covered and (found := self._status_of_plain_file(name)):
                    covered[name] = found
                    ignored.pop(name, None)
            paths, denied = self._snapshots(covered, abandoned, copying)
        for name, status in (ignored | denied).items():
            paths[name] = FileSnapshot(Stamp.of(status), IGNORED)
        return Checkpoint(paths, unlisted, begun_ns, time.time_ns())

    def _snapshots(
        self, covered: _Statuses, abandoned: threading.Event, copying: bool
    ) -> tuple[dict[str, FileSnapshot], _Statuses]:
        """Copy the files that have changed. Return each path's snapshot, and the denied paths."""
        paths: dict[str, FileSnapshot] = {}
        denied: _Statuses = {}
        room = MAX_TOTAL_BYTES if copying else -1
        with self._journal.opened() as database:
            generation = tables.generation(database)
            is_cold = generation != self._generation
            stored = _stored_files(database) if is_cold else {}
            last = {} if is_cold else self._last
            for name, status in covered.items():
                known = last.get(name)
                if known and known.stamp == _stamp_fields(status) and known.state.is_covered:
                    paths[name] = known
                elif abandoned.is_set():
                    raise Abandoned
                elif _OWN_RECORDS.search(with_slashes(name)):
                    continue
                elif not self._allowed(name):
                    denied[name] = status
                else:
                    known = known or stored.get(name)
                    paths[name] = _snapshot(database, name, Stamp.of(status), known, room)
                    if paths[name] is not known and paths[name].state.kind == "file":
                        room -= status.st_size
            if copying:
                gone = (stored or last).keys() - paths.keys()
                names = [(os.fsencode(name),) for name in gone]
                database.executemany("DELETE FROM snapshot WHERE path = ?", names)
        self._last, self._generation = dict(paths), generation
        return paths, denied

    def _status_of_plain_file(self, name: str) -> os.stat_result | None:
        """Return None for anything else, and for a file behind a link or outside the folders."""
        try:
            status = os.lstat(name)
        except OSError:
            return None
        is_inside = any(map(Path(name).is_relative_to, self.folders))
        is_plain = stat.S_ISREG(status.st_mode) and os.path.realpath(name) == name
        # After a change of letter case the old name still answers, and the file would count twice.
        return status if is_inside and is_plain and not is_spelt_otherwise(Path(name)) else None

    def _survey(
        self, abandoned: threading.Event, afterwards: bool
    ) -> tuple[_Statuses, _Statuses, set[str]]:
        """Return what is covered, what is ignored, and the folders that are not wholly listed."""
        covered: _Statuses = {}
        left_out: list[str] = []
        unlisted: set[str] = set()
        files = total_bytes = 0
        for folder in self.folders:
            for name, status in _entries_below(folder, left_out, unlisted):
                covered[name] = status
                if stat.S_ISREG(status.st_mode):
                    files += 1
                    total_bytes += status.st_size if status.st_size <= MAX_FILE_BYTES else 0
                is_over = files > MAX_FILES or total_bytes > MAX_TOTAL_BYTES
                if is_over and (files > MAX_FILES_AFTERWARDS or not afterwards):
                    raise TooLarge
                if abandoned.is_set():
                    raise Abandoned
        own_folder = str(self._journal.folder)
        left_out = [name for name in left_out if not name.startswith(own_folder)]
        return covered, _watch_ignored(left_out, unlisted), unlisted


def _entries_below(
    top: Path, left_out: list[str], unlisted: set[str]
) -> Iterator[tuple[str, os.stat_result]]:
    """Yield each file, link and folder, and add what is passed over to the two collections."""
    unreadable = Unreadable()
    for listing in listings_below(top, unreadable, most_tracked=MAX_TRACKED_BUT_IGNORED):
        left_out += (listing.prefix + name for name in listing.left_out)
        for name in listing.files + listing.folders:
            path = listing.prefix + name
            try:
                yield path, os.lstat(path)
            except FileNotFoundError:
                continue
            except OSError:
                unlisted.add(os.path.dirname(path))
    unlisted |= unreadable.refused


def _watch_ignored(names: list[str], unlisted: set[str]) -> _Statuses:
    """Look at ignored paths without reading them, to notice if a command takes one away."""
    found = {}
    limit = len(names) + MAX_IGNORED_WATCHED
    for name in names:  # which grows as folders are entered
        if os.path.basename(name) in _NOT_WATCHED or _OWN_RECORDS.search(with_slashes(name)):
            unlisted.add(name)
            continue
        with contextlib.suppress(OSError):
            found[name] = os.lstat(name)
            if is_plain_folder(found[name]):
                unlisted.add(name)
                if len(names) < limit and not os.path.exists(f"{name}/CACHEDIR.TAG"):
                    inside = os.listdir(name)[: limit - len(names)]
                    names += (os.path.join(name, each) for each in inside)
    return found


def _snapshot(
    database: "Connection", name: str, stamp: Stamp, known: FileSnapshot | None, room: int
) -> FileSnapshot:
    mode = stat.S_IMODE(stamp.mode)
    if stat.S_ISDIR(stamp.mode):
        return FileSnapshot(stamp, PathState("folder", None, mode))
    if known and known.stamp == stamp and known.state.is_covered:
        return known
    data = _contents(name, stamp) if stamp.size <= min(room, MAX_FILE_BYTES) else None
    if data is not None:
        digest = tables.store(database, data)
    elif known and known.state.digest and _has_only_new_mode(known.stamp, stamp):
        digest = known.state.digest  # it has been made unreadable
    else:
        return FileSnapshot(stamp, UNCOVERED)
    row = (os.fsencode(name), " ".join(map(str, stamp)), digest)
    database.execute("REPLACE INTO snapshot VALUES (?, ?, ?)", row)
    return _covered(stamp, digest)


def _covered(stamp: Stamp, digest: str) -> FileSnapshot:
    kind: Kind = "link" if stat.S_ISLNK(stamp.mode) else "file"
    mode = stat.S_IMODE(stamp.mode) if kind == "file" else None
    return FileSnapshot(stamp, PathState(kind, digest, mode))


def _stored_files(database: "Connection") -> dict[str, FileSnapshot]:
    return {
        os.fsdecode(name): _covered(Stamp(*map(int, stamp.split())), digest)
        for name, stamp, digest in database.execute("SELECT * FROM snapshot")
    }


def _has_only_new_mode(old: Stamp, new: Stamp) -> bool:
    return old.mode != new.mode and old._replace(changed_ns=new.changed_ns, mode=new.mode) == new


def _stamp_fields(status: os.stat_result) -> tuple[int, int, int, int, int]:
    """Return a plain tuple, which equals a `Stamp` and is quicker to make by the thousand."""
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino, status.st_mode


def _contents(name: str, stamp: Stamp) -> bytes | None:
    with contextlib.suppress(OSError):
        if stat.S_ISLNK(stamp.mode):
            return os.fsencode(os.readlink(name))
        if stat.S_ISREG(stamp.mode):
            with open(name, "rb") as file:
                return file.read()
    return None
