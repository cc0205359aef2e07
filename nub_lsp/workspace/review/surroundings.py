"""What a revert minds around a file: its folders, its hard links, and what it is a copy of."""

import contextlib
import os
import stat
from functools import cached_property
from pathlib import Path

from nub_lsp.platform.paths import leads_elsewhere
from nub_lsp.workspace.changes.entries import Entry, PathState
from nub_lsp.workspace.changes.journal import Journal
from nub_lsp.workspace.changes.path_states import is_outlived_copy, set_mode
from nub_lsp.workspace.changes.undo_folders import carry_over
from nub_lsp.workspace.disk import missing_folders


class Surroundings:
    """Serves one revert. The records know none of this, so it asks the journal."""

    def __init__(self, journal: Journal | None) -> None:
        self._journal = journal
        self._left: set[Path] = set()  # the folders that a file has gone from, and could not remove

    def has_lost_its_original(self, path: Path, state: PathState) -> bool:
        """Tell whether nub made a file as a copy of another, which has since gone or changed."""
        entry = self._arrivals.get(path)
        if not (entry and entry.origin and entry.after.has_same_content(state)):
            return False
        return is_outlived_copy(entry.origin, state)

    def is_new_hard_link(self, path: Path) -> bool:
        """Tell whether a command may have linked a file to another, which must not change."""
        entry = self._arrivals.get(path)
        if not (entry and entry.is_replacement and os.path.isfile(path)) or leads_elsewhere(path):
            return False
        return path.stat().st_nlink > 1

    def make_folders(self, path: Path) -> None:
        """Make the folders above a file that comes back, as private as they were."""
        for folder in reversed(missing_folders(path)):
            folder.mkdir()
            if (mode := self._modes_of_removed_folders.get(folder)) is not None:
                set_mode(folder, mode | stat.S_IRWXU)

    def remove_new_folders(self, path: Path) -> None:
        """Remove the folders that nub made above a file, up to the first that is not empty."""
        for folder in path.parents:
            entry = self._arrivals.get(folder)
            if not entry or entry.after.kind != "folder":
                return
            try:
                folder.rmdir()
            except OSError:
                self._left.add(folder)
                return

    def finish_moves(self) -> None:
        """Send the rest of a moved folder, such as its `.git`, after the files that went back."""
        while self._left:
            folder = max(self._left, key=lambda each: len(each.parts))
            self._left.remove(folder)
            destination = self._former_place(folder)
            if not destination or leads_elsewhere(folder) or self._has_nubs_files(folder):
                continue
            with contextlib.suppress(OSError):
                carry_over(folder, destination, self._arrivals[folder].time_ns, staying=())
                folder.rmdir()
                self.remove_new_folders(folder)

    def _former_place(self, folder: Path) -> Path | None:
        """Follow a folder's moves back to a folder that is there."""
        passed = {folder}
        while (entry := self._arrivals.get(folder)) and entry.origin and entry.origin not in passed:
            folder = entry.origin
            passed.add(folder)
            if os.path.isdir(folder):
                return None if leads_elsewhere(folder) else folder
        return None

    def _has_nubs_files(self, top: Path) -> bool:
        files = (Path(folder, name) for folder, _, names in os.walk(top) for name in names)
        return any(file in self._arrivals for file in files)

    @cached_property
    def _entries(self) -> list[Entry]:
        return self._journal.entries_of_folders_and_new_files() if self._journal else []

    @cached_property
    def _arrivals(self) -> dict[Path, Entry]:
        """The entry by which each file or folder last came to its path."""
        return {
            entry.path: entry
            for entry in self._entries
            if entry.after.kind != "nothing" and not _is_new_mode_of_folder(entry)
        }

    @cached_property
    def _modes_of_removed_folders(self) -> dict[Path, int | None]:
        removals = (each for each in self._entries if each.after.kind != "folder")
        return {each.path: each.before.mode for each in removals if each.before.kind == "folder"}


def _is_new_mode_of_folder(entry: Entry) -> bool:
    return entry.before.kind == entry.after.kind == "folder"
