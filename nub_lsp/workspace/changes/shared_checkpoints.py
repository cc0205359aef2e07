"""Keeps a folder's checkpoints warm from one turn to the next, for all of its sessions."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from nub_lsp.workspace.changes.journal import Journal

if TYPE_CHECKING:
    from nub_lsp.workspace.changes.checkpoints import Checkpoints


class SharedCheckpoints:
    def __init__(self) -> None:
        # They are made for the first command. None stands for a project that is too large.
        self.current: Callable[[], Checkpoints] | None = None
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

        def make() -> "Checkpoints":
            from nub_lsp.workspace.changes.checkpoints import Checkpoints

            assert journal
            return Checkpoints(journal, folders, allowed)

        wanted = (journal and journal.root, folders, rules)
        if wanted != self._made_for:
            self._made_for = wanted
            self.current = cache(make) if journal else None
            self.has_swept = False

    def reconsider_size(self) -> None:
        """Try checkpoints again in the next turn, if the project had grown too large for them."""
        if self.current is None:
            self._made_for = None
