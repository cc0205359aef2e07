"""Writes what nub's tools and commands change into the journal."""

import asyncio
import contextlib
import threading
import time
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path

from nub_lsp.core.ports import Workspace
from nub_lsp.workspace import checkpoints
from nub_lsp.workspace.checkpoints import Checkpoints, Snapshot, TooLarge
from nub_lsp.workspace.disk import CLOCK_SLACK_NS
from nub_lsp.workspace.journal import Journal, Moment

TOO_LARGE = (
    f"/undo will not cover what commands change: the project has over {checkpoints.MAX_FILES:,} "
    f"files or {checkpoints.MAX_TOTAL_BYTES >> 20} MiB that are not ignored"
)


class Recorder:
    def __init__(
        self, workspace: Workspace, moment: Callable[[], Moment], warn: Callable[[str], None]
    ) -> None:
        self._workspace = workspace
        self._moment = moment
        self._warn = warn
        self._journal: Journal | None = None
        self._checkpoints: Checkpoints | None = None
        self._basis: object = None
        self.changed: set[Path] = set()  # since `aim`
        self._first: tuple[Snapshot, int] | None = None

    def aim(
        self,
        journal: Journal | None,
        folders: Sequence[Path],
        allowed: Callable[[str], bool],
        rules: object,
    ) -> None:
        """Checkpoints stay warm for as long as the folders and the `rules` behind `allowed` do."""
        self._journal = journal
        self.forget_changes()
        if (basis := (journal and journal.path, folders, rules)) != self._basis:
            self._basis = basis
            self._checkpoints = Checkpoints(journal, folders, allowed) if journal else None

    def ahead(self, path: Path, old: bytes | None, new: bytes | None) -> Callable[[], None]:
        """Returns what strikes the entry again, should the change not happen."""
        if not (journal := self._journal):
            return lambda: None
        number = journal.record(self._moment(), path, old, new)
        return lambda: journal.strike(number)

    @contextlib.asynccontextmanager
    async def around_command(self) -> AsyncIterator[None]:
        await self._workspace.before_command()
        moment, before = self._moment(), await self._snapshot()
        started = time.time_ns() - CLOCK_SLACK_NS
        if before is not None and not self._first:
            self._first = before, started
        try:
            yield
        finally:  # a cancelled command has changed things too
            after = await self._snapshot()
            if self._checkpoints and before is not None and after is not None:
                entries = self._checkpoints.compare(before, after, started)
                if paths := {entry.path for entry in entries}:
                    self.changed |= paths
                    saved = await self._workspace.saved_during_command(paths)
                    await asyncio.to_thread(self._checkpoints.record, moment, entries, saved)

    async def notice_jobs(self) -> None:
        """Add to `changed` what has changed between commands too."""
        first, self._first = self._first, None
        if first and (now := await self._snapshot()) is not None and self._checkpoints:
            self.changed |= {
                each.path for each in self._checkpoints.compare(first[0], now, first[1])
            }

    def forget_changes(self) -> None:
        self.changed.clear()
        self._first = None

    async def _snapshot(self) -> Snapshot | None:
        if not self._checkpoints:
            return None
        abandoned = threading.Event()
        try:
            return await asyncio.to_thread(self._checkpoints.take, abandoned)
        except TooLarge:
            self._checkpoints = None
            self._warn(TOO_LARGE)
            return None
        finally:
            abandoned.set()
