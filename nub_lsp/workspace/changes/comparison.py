"""Finds what a command changed, from the checkpoints before and after it."""

import contextlib
import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from nub_lsp.core.errors import ToolError
from nub_lsp.platform.birth_time import birth_time_ns
from nub_lsp.platform.spelling import caseless
from nub_lsp.workspace.changes.checkpoints import Checkpoint, FileSnapshot, Stamp
from nub_lsp.workspace.changes.entries import (
    EMPTY_DIGEST,
    IGNORED,
    NOTHING,
    UNCOVERED,
    Entry,
    PathState,
    Status,
    by_path,
    file_state,
)
from nub_lsp.workspace.changes.journal import Journal
from nub_lsp.workspace.disk import CLOCK_SLACK_NS, read_file

WRITE_AHEAD_NS = 10**9  # an edit is journalled up to this long before it reaches the disk
MAX_IGNORED_COMPARED = 5  # with one new file


def compare(before: Checkpoint, after: Checkpoint) -> list[Entry]:
    """Return an entry for each path that differs.

    An ignored file that has gone gets one too, marked as lost. It tells undo that a
    new file may hold the last copy of it.
    """
    if before.paths == after.paths:
        return []
    comparison = _Comparison(before, after)
    names = {name for name, _ in before.paths.items() ^ after.paths.items()}
    # If only a name's case has changed, the old spelling must go before the new one comes.
    in_order = sorted(names, key=lambda name: (caseless(name), name in after.paths, name))
    entries = [entry for name in in_order if (entry := comparison.entry_for(name))]
    # A lost file may live on in any that the same command wrote.
    written = next((each.path for each in entries if each.after.kind == "file"), None)
    return [
        each._replace(origin=each.origin or written) if each.undone == Status.LOST else each
        for each in entries
    ]


def own_changes(
    journal: Journal, session: str, before: Checkpoint, after: Checkpoint
) -> list[Entry]:
    """Return what differs between two checkpoints, less the work of other sessions."""
    if not (entries := compare(before, after)):
        return []
    others = journal.entries_of_others(session, before.begun_ns - WRITE_AHEAD_NS)
    return list(without_other_sessions(entries, others, before.begun_ns))


class _Comparison:
    def __init__(self, before: Checkpoint, after: Checkpoint) -> None:
        self._before = before
        self._after = after
        self._started_ns = before.ended_ns - CLOCK_SLACK_NS
        copied = {name: each for name, each in before.paths.items() if each.state.digest}
        self._name_by_inode = {each.stamp.inode: name for name, each in copied.items()}
        self._name_by_digest = {each.state.digest: name for name, each in copied.items()}
        self._new_name_of = {_identity(each.stamp): name for name, each in after.paths.items()}
        self._other_name_of_folder = self._moved_folders()
        self._ignored_states: dict[str, PathState] = {}  # of the files that have been read

    def entry_for(self, name: str) -> Entry | None:
        old = self._before.paths.get(name)
        new = self._after.paths.get(name) or self._look_again(name)
        if old is None and _was_out_of_sight(self._before, name):
            return None
        if self._moved_with_its_folder(name):
            return None
        if old and old.state.kind == "ignored":
            return self._loss(name, old, new)
        if new is None:
            return self._removal(name, old) if old else None
        if new.state.kind == "ignored":
            if old is None or old.stamp == new.stamp or old.state.kind == "folder":
                return None  # the command made an ignored file, or only changed the ignore rules
            return Entry(Path(name), old.state, UNCOVERED, "command")
        if old and _is_unchanged(old, new):
            return None
        before = old.state if old else NOTHING
        if not new.state.digest or before.has_same_content(new.state):
            return self._entry(name, before, new.state)
        return self._new_content(name, old, new)

    def _entry(self, name: str, before: PathState, after: PathState) -> Entry:
        other_name = self._other_name_of_folder.get(name)
        return Entry(Path(name), before, after, "command", Path(other_name) if other_name else None)

    def _moved_folders(self) -> dict[str, str]:
        """Map the old name of each moved folder to its new one, and the new to the old."""
        before, after = self._before.paths, self._after.paths
        gone = {
            before[name].stamp.inode: name
            for name in before.keys() - after.keys()
            if before[name].state.kind == "folder"
        }
        other_names = {}
        for name in after.keys() - before.keys():
            old_name = gone.get(after[name].stamp.inode)
            if old_name and after[name].state.kind == "folder":
                born_ns = birth_time_ns(name)
                if born_ns is not None and born_ns < self._started_ns:
                    other_names.update({old_name: name, name: old_name})
        return other_names

    def _moved_with_its_folder(self, name: str) -> bool:
        """Tell whether this is a file without a copy that undo can carry back in its folder."""
        folder, file_name = os.path.split(name)
        if folder not in self._other_name_of_folder:
            return False
        other_name = os.path.join(self._other_name_of_folder[folder], file_name)
        old = self._before.paths.get(name) or self._before.paths.get(other_name)
        new = self._after.paths.get(name) or self._after.paths.get(other_name)
        if old is None or new is None or old.state.is_covered:
            return False
        return _identity(old.stamp) == _identity(new.stamp)

    def _new_content(self, name: str, old: FileSnapshot | None, new: FileSnapshot) -> Entry:
        """Tell whether the command wrote this file, moved it, or brought it in from elsewhere."""
        entry = Entry(Path(name), old.state if old else NOTHING, new.state, "command")
        is_same_file = old is not None and old.stamp.inode == new.stamp.inode
        entry = entry._replace(is_replacement=not is_same_file)
        born_ns = None if is_same_file else birth_time_ns(name)
        # A deleted file's inode is soon used again, so it proves a move only for an old file.
        moved_from = None if is_same_file else self._name_by_inode.get(new.stamp.inode)
        if moved_from and (born_ns is None or born_ns < self._started_ns):
            return entry._replace(origin=Path(moved_from))
        copied_from = self._name_by_digest.get(new.state.digest)
        if copied_from and new.state.digest != EMPTY_DIGEST:
            return entry._replace(origin=Path(copied_from))
        is_old = min(new.stamp.modified_ns, born_ns or self._started_ns) < self._started_ns
        was_ignored = not is_same_file and self._was_ignored(new, born_ns)
        if (is_old or was_ignored) and not copied_from:
            return entry._replace(after=UNCOVERED)
        return entry._replace(origin=self._ignored_original(new))

    def _was_ignored(self, new: FileSnapshot, born_ns: int | None) -> bool:
        """Tell whether this is an ignored file under a new name, even if too young to look old."""
        old = self._ignored_by_inode.get(new.stamp.inode)
        if old is None:
            return False
        # A file that only took over the inode was made after the ignored one's last change.
        is_as_old = born_ns is not None and born_ns <= old.modified_ns
        return is_as_old or _identity(old) == _identity(new.stamp)

    @cached_property
    def _ignored_by_inode(self) -> dict[int, Stamp]:
        ignored = (each for each in self._before.paths.values() if each.state.kind == "ignored")
        return {each.stamp.inode: each.stamp for each in ignored if _has_bytes(each)}

    def _ignored_original(self, new: FileSnapshot) -> Path | None:
        """Return an ignored file that has the same bytes. Only a few of its size are read."""
        for name in self._ignored_by_size.get(new.stamp.size, [])[:MAX_IGNORED_COMPARED]:
            if name not in self._ignored_states:
                self._ignored_states[name] = IGNORED
                with contextlib.suppress(ToolError):
                    self._ignored_states[name] = file_state(read_file(Path(name)))
            if self._ignored_states[name].has_same_content(new.state):
                return Path(name)
        return None

    @cached_property
    def _ignored_by_size(self) -> dict[int, list[str]]:
        names: dict[int, list[str]] = {}
        for name, each in self._before.paths.items():
            if each.state.kind == "ignored" and _has_bytes(each):
                names.setdefault(each.stamp.size, []).append(name)
        return names

    @cached_property
    def _last_written_by_size(self) -> dict[int, tuple[int, str]]:
        latest: dict[int, tuple[int, str]] = {}
        for name in self._after.copied_files():
            stamp = self._after.paths[name].stamp
            latest[stamp.size] = max(latest.get(stamp.size, (0, "")), (stamp.modified_ns, name))
        return latest

    def _removal(self, name: str, old: FileSnapshot) -> Entry:
        entry = self._entry(name, old.state, NOTHING)
        new_name = self._new_name_of.get(_identity(old.stamp))
        if new_name and self._after.paths[new_name].state.kind == "ignored":
            return entry._replace(origin=Path(new_name))  # a redo must still find it there
        return entry

    def _loss(self, name: str, old: FileSnapshot, new: FileSnapshot | None) -> Entry | None:
        """Return an entry if the command deleted, emptied or overwrote this ignored file."""
        if not _has_bytes(old) or _identity(old.stamp) in self._new_name_of:
            return None  # it was only moved, if anything
        copy = self._likely_copy_of(old)
        if new and _has_bytes(new) and not copy:
            return None  # logs and builds are overwritten all the time
        return Entry(Path(name), IGNORED, NOTHING, "command", copy, undone=Status.LOST)

    def _likely_copy_of(self, ignored: FileSnapshot) -> Path | None:
        """Return a file of the same size that was written after this one."""
        written_ns, name = self._last_written_by_size.get(ignored.stamp.size, (0, ""))
        return Path(name) if name and written_ns >= ignored.stamp.modified_ns else None

    def _look_again(self, name: str) -> FileSnapshot | None:
        """Ask the disk about a path that the second checkpoint lacks, as it may be out of sight."""
        if not _was_out_of_sight(self._after, name):
            return None
        try:
            return FileSnapshot(Stamp.of(os.lstat(name)), IGNORED)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:  # its folder can no longer be read
            return self._before.paths.get(name)


def _is_unchanged(old: FileSnapshot, new: FileSnapshot) -> bool:
    return old.stamp == new.stamp or (old.state == new.state and new.state.is_covered)


def _has_bytes(file: FileSnapshot) -> bool:
    return stat.S_ISREG(file.stamp.mode) and file.stamp.size > 0


def _identity(stamp: Stamp) -> tuple[int, int, int]:
    """Return what a move leaves as it is."""
    return stamp.inode, stamp.modified_ns, stamp.size


def _was_out_of_sight(checkpoint: Checkpoint, name: str) -> bool:
    """Tell whether this path, which the checkpoint lacks, may have held something all the same."""
    while name not in checkpoint.unlisted:
        parent = os.path.dirname(name)
        if name in checkpoint.paths or parent == name:
            return False
        name = parent
    return True


def without_editor_saves(entries: Sequence[Entry], saved: Mapping[Path, bytes]) -> Iterator[Entry]:
    """Leave out what the user's editor wrote: up to its last save, a file is the user's."""
    for entry in entries:
        if entry.path in saved and entry.before.is_covered and entry.after.is_covered:
            mode = entry.before.mode if entry.before.kind == "file" else entry.after.mode
            entry = entry._replace(before=file_state(saved[entry.path])._replace(mode=mode))
            if entry.before.has_same_content(entry.after):
                continue
        yield entry


def without_other_sessions(
    entries: Sequence[Entry], others: Sequence[tuple[int, Entry]], begun_ns: int
) -> Iterator[Entry]:
    """Leave out what the journal credits to other sessions, given as their entries with times."""
    meanwhile: list[Entry] = []
    just_before = set()
    for time_ns, other in others:
        if time_ns < begun_ns:
            if other.source == "tool" and other.undone == Status.IN_EFFECT:
                just_before.add(_summary(other))
        elif other.undone > 0:
            meanwhile.append(other.inverted())
        else:
            meanwhile.append(other)
    theirs_by_path = by_path(meanwhile)

    for entry in entries:
        theirs = theirs_by_path.get(entry.path)
        if not theirs:
            if _summary(entry) not in just_before:
                yield entry
            continue
        # Its own part is what came before their first change, and what came after their last.
        starts = [each.before for each in theirs]
        ends = [each.after for each in theirs]
        is_edit = theirs[0].source == "tool"
        if is_edit and not any(map(entry.before.has_same_content, starts)):
            yield entry._replace(after=starts[0])
        if not any(map(entry.after.has_same_content, ends)) and entry.after.is_covered:
            yield entry._replace(before=ends[-1])


def _summary(entry: Entry) -> tuple[object, ...]:
    before, after = entry.before, entry.after
    return entry.path, before.kind, before.digest, after.kind, after.digest
