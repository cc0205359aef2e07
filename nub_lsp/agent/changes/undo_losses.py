"""Knows which files a session's commands took away for good, and tells the user once."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from nub_lsp.workspace.changes.entries import Entry, Status
from nub_lsp.workspace.changes.journal import Journal


class Losses:
    def __init__(self, journal: Journal, entries: Sequence[Entry]) -> None:
        self._journal = journal
        self._entries = entries
        self._untold = [entry for entry in entries if entry.undone == Status.LOST]

    def take_untold(self, after_turn: int) -> list[Path]:
        """Return the files lost in later turns that no undo has named, and count them as named."""
        untold = [each for each in self._untold if each.turn > after_turn]
        self._untold = [each for each in self._untold if each.turn <= after_turn]
        self._journal.set_undone(untold, Status.ABANDONED)
        return [each.path for each in untold if _is_gone(each)]

    def since(self, entries: Sequence[Entry]) -> list[Entry]:
        """Return what these or later turns took away for good, or may have."""
        ids = {entry.id for entry in entries}
        left_alone = [
            entry
            for entry in self._entries
            if entry.turn >= entries[0].turn
            and entry.undone in (Status.ABANDONED, Status.LOST, Status.CONFLICTED)
            and entry.id not in ids
        ]
        uncovered = [entry for entry in entries if entry.before.kind == "uncovered"]
        return [*filter(_may_be_a_loss, left_alone), *uncovered]


def gone_for_good(losses: Sequence[Entry], turns: Collection[int]) -> list[Path]:
    """Return the files among these losses that the turns removed, and that are still missing."""
    removals = [each for each in losses if each.turn in turns and each.removes_content]
    return [each.path for each in removals if _is_gone(each)]


def _may_be_a_loss(entry: Entry) -> bool:
    was_copied = entry.before.kind == "ignored" and entry.origin is not None
    is_missing = entry.removes_content and _is_gone(entry)
    return entry.before.kind == "uncovered" or was_copied or is_missing


def _is_gone(entry: Entry) -> bool:
    """Tell whether a lost file is still gone. A build's output, for one, is soon back."""
    if entry.before.kind != "ignored":
        return True
    return not (os.path.isfile(entry.path) and os.path.getsize(entry.path))
