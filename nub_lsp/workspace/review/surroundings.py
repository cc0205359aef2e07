"""What a revert minds around a file: its folders, its hard links, and what it is a copy of."""

import contextlib
import os
import shutil
import stat
from functools import cached_property
from pathlib import Path

from nub_lsp.platform.files import replace_file
from nub_lsp.platform.paths import leads_elsewhere
from nub_lsp.workspace.changes.entries import Entry, PathState
from nub_lsp.workspace.changes.journal import Journal
from nub_lsp.workspace.changes.path_states import set_mode
from nub_lsp.workspace.changes.undo_folders import carry_over
from nub_lsp.workspace.disk import draft_in


class Surroundings:
    """Serves one revert. The records know none of this, so it asks the journal."""

    def __init__(self, journal: Journal | None) -> None:
        self._journal = journal
        self._left: set[Path] = set()  # the folders that a file has gone from, and could not remove

    def has_lost_its_original(self, path: Path, state: PathState) -> bool:
        """Tell whether a file is a copy that nub made of another, which has gone since."""
        entry = self._latest.get(path)
        if not (entry and entry.origin and entry.after.has_same_content(state)):
            return False
        return os.path.islink(entry.origin) or not os.path.isfile(entry.origin)

    def part_hard_link(self, path: Path) -> None:
        """Give a file its own bytes if a command linked it to another, or both would change."""
        entry = self._latest.get(path)
        if not (entry and entry.is_replacement and os.path.isfile(path)) or leads_elsewhere(path):
            return
        if path.stat().st_nlink > 1:
            draft = draft_in(path.parent, path)
            try:
                shutil.copy2(path, draft)
                replace_file(draft, path)
            finally:
                draft.unlink(missing_ok=True)

    def make_folders(self, path: Path) -> None:
        """Make the folders above a file that comes back, as private as they were."""
        for folder in reversed([each for each in path.parents if not os.path.lexists(each)]):
            folder.mkdir()
            entry = self._latest.get(folder)
            if entry and entry.before.kind == "folder" and entry.before.mode is not None:
                set_mode(folder, entry.before.mode | stat.S_IRWXU)

    def remove_new_folders(self, path: Path) -> None:
        """Remove the folders that nub made above a file, up to the first that is not empty."""
        for folder in path.parents:
            entry = self._latest.get(folder)
            if not entry or entry.before.kind == "folder" or entry.after.kind != "folder":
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
            entry = self._latest[folder]
            if not (entry.origin and os.path.isdir(entry.origin)) or self._has_nubs_files(folder):
                continue
            with contextlib.suppress(OSError):
                if not (leads_elsewhere(folder) or leads_elsewhere(entry.origin)):
                    carry_over(folder, entry.origin, entry.time_ns, staying=())
                    folder.rmdir()
                    self.remove_new_folders(folder)

    def _has_nubs_files(self, top: Path) -> bool:
        files = (Path(folder, name) for folder, _, names in os.walk(top) for name in names)
        return any(file in self._latest for file in files)

    @cached_property
    def _latest(self) -> dict[Path, Entry]:
        entries = self._journal.entries_of_folders_and_new_files() if self._journal else []
        return {entry.path: entry for entry in entries}
