"""Keeps a folder's checkpoints warm from one turn to the next, for all of its sessions."""

from collections.abc import Callable, Sequence
from pathlib import Path

from nub_lsp.workspace.changes.checkpoints import Checkpoints
from nub_lsp.workspace.changes.journal import Journal


class SharedCheckpoints:
    def __init__(self) -> None:
        self.current: Checkpoints | None = None  # None if the project is too large
        self.has_swept = False
        self._made_for: object = None

    def prepare(
        self,
        journal: Journal | None,
        folders: Sequence[Path],
        allowed: Callable[[str], bool],
        rules: object,
    ) -> None:
        """Start afresh only if the folders, or the `rules` behind `allowed`, have changed."""
        wanted = (journal and journal.root, folders, rules)
        if wanted != self._made_for:
            self._made_for = wanted
            self.current = Checkpoints(journal, folders, allowed) if journal else None
            self.has_swept = False

    def reconsider_size(self) -> None:
        """Try checkpoints again in the next turn, if the project had grown too large for them."""
        if self.current is None:
            self._made_for = None
