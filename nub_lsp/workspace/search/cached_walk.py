"""Walks the same tree again and again, as checkpoints do."""

import os
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from nub_lsp.platform.paths import is_plain_folder
from nub_lsp.workspace.disk import CLOCK_SLACK_NS, stamp_of
from nub_lsp.workspace.search.ignore_files import NAMES, UnreadRules
from nub_lsp.workspace.search.walk import entries_below, is_in_repository

WALKED_AT_ONCE = 100_000


class _Listing(NamedTuple):
    basis: object  # the folder's entries and the stamps of the ignore files that apply to it
    kept: list[str]
    ignored: set[str]


class RepeatedWalk:
    """A walk that is quick from the second time on.

    Making rignore's results is most of a walk's cost. So it is asked only about a folder whose
    entries, or the ignore files above them, have changed.
    """

    def __init__(self) -> None:
        self._known: dict[str, _Listing] = {}
        self._walked: dict[str, list[str]] = {}
        self._walked_at = 0

    def entries_below(
        self, top: Path, ignored: list[str], unreadable: set[str]
    ) -> Iterator[tuple[str, os.stat_result]]:
        """Yield each file, link and folder, and add what is passed over to the two collections."""
        if str(top) not in self._known:
            self._walk_whole(top)
        in_repository = is_in_repository(top)
        unread_rules = UnreadRules(top)
        waiting: list[tuple[str, tuple[object, ...]]] = [(str(top), ())]
        for folder, inherited in waiting:
            try:
                with os.scandir(folder) as entries:
                    kinds = {each.name: each.is_dir(follow_symlinks=False) for each in entries}
                present = (name for name in NAMES if name.partition("/")[0] in kinds)
                stamps = (stamp_of(Path(folder, name)) for name in present)
                rules = (*inherited, ".git" in kinds, *stamps)
                basis = (rules, kinds)
                if folder not in self._known or self._known[folder].basis != basis:
                    kept = self._unignored(folder, in_repository)
                    kept = [name for name in kept if not unread_rules.ignores(name)]
                    everything = {os.path.join(folder, name) for name in kinds}
                    self._known[folder] = _Listing(basis, kept, everything.difference(kept))
            except OSError:
                unreadable.add(folder)
                continue
            ignored += self._known[folder].ignored
            for name in self._known[folder].kept:
                try:
                    status = os.lstat(name)
                except FileNotFoundError:
                    continue
                except OSError:
                    unreadable.add(folder)
                    continue
                yield name, status
                if is_plain_folder(status):
                    waiting.append((name, rules))
        self._walked.clear()

    def _walk_whole(self, top: Path) -> None:
        """List the whole tree at once, which is far quicker than to ask about each folder."""
        self._walked_at = time.time_ns() - CLOCK_SLACK_NS
        self._walked.clear()
        for name in map(str, islice(entries_below(top), WALKED_AT_ONCE)):
            self._walked.setdefault(os.path.dirname(name), []).append(name)
        if sum(map(len, self._walked.values())) == WALKED_AT_ONCE:  # some listings are cut short
            self._walked.clear()

    def _unignored(self, folder: str, in_repository: bool) -> list[str]:
        status = os.stat(folder)
        changed_ns = max(status.st_ctime_ns, status.st_mtime_ns)  # Windows's ctime is its birth
        if folder in self._walked and changed_ns < self._walked_at:
            return self._walked.pop(folder)
        entries = entries_below(Path(folder), depth=1, in_repository=in_repository)
        return [name for name in map(str, entries) if name != folder]
