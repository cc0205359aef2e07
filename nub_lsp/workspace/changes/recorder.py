"""Writes what one session's tools and commands change into the journal."""

import asyncio
import contextlib
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from nub_lsp.core.errors import StorageError
from nub_lsp.core.ports import Workspace
from nub_lsp.platform.memory import full_collections_put_off
from nub_lsp.workspace.changes import journal_folder, running
from nub_lsp.workspace.changes.entries import (
    REVERTS,
    UNCOVERED,
    Entry,
    JournalPosition,
    Status,
    file_state,
)
from nub_lsp.workspace.changes.journal import Journal
from nub_lsp.workspace.changes.path_states import entries_for_new_folders
from nub_lsp.workspace.changes.shared_checkpoints import SharedCheckpoints
from nub_lsp.workspace.git import Heads, stashes

if TYPE_CHECKING:
    from nub_lsp.workspace.changes.checkpoints import Checkpoint, Checkpoints


class Recorder:
    """Belongs to one session. The journal and the checkpoints may be shared with others."""

    def __init__(
        self,
        workspace: Workspace,
        shared: SharedCheckpoints,
        position: Callable[[], JournalPosition],
        warn: Callable[[str], None],
        put_under_review: Callable[[Sequence[Entry], bool], Awaitable[None]] | None = None,
    ) -> None:
        """`put_under_review` gets a command's changes, and whether it has also committed."""
        self._put_under_review = put_under_review
        self._workspace = workspace
        self._shared = shared
        self._position = position
        self._warn = warn
        self._journal: Journal | None = None
        # Those of this turn, whatever other sessions deny.
        self._checkpoints: Callable[[], Checkpoints] | None = None
        self._first: Checkpoint | None = None
        self._latest: Checkpoint | None = None  # of this turn
        self._edited: set[str] = set()  # by the tools, in this turn
        self._by_commands: list[int] = []  # the ids of their entries, in this turn
        self._stashes: set[str] | None = None  # what is left of those from before this turn

    @classmethod
    def of_reverts(cls, workspace: Workspace, journal: Journal | None) -> "Recorder":
        """Return one for the user's own reverts."""
        recorder = cls(workspace, SharedCheckpoints(), lambda: REVERTS, warn=lambda _: None)
        recorder._journal = journal
        return recorder

    def begin_turn(
        self,
        journal: Journal | None,
        folders: Sequence[Path],
        allowed: Callable[[str], bool],
        rules: object,
    ) -> None:
        self._shared.prepare(journal, folders, allowed, rules)
        self._journal, self._checkpoints = journal, self._shared.current
        self._latest = self._stashes = None
        self._edited.clear()
        self._by_commands.clear()
        self.forget_first_checkpoint()

    def bring_commands_along(self) -> None:
        """Move what this turn's commands have changed so far to the present position."""
        if self._journal and self._by_commands:
            self._journal.move(self._by_commands, self._position())

    def record_before_write(self, path: Path, old: bytes | None, new: bytes | None) -> list[int]:
        """Journal a change before it is made, so that it survives a crash. Return the ids."""
        if not self._journal or old == new:
            return []
        entries = entries_for_new_folders(path) if old is None else []
        change = Entry(path, file_state(old), file_state(new))
        entries.append(change)
        if self._latest and new is not None:
            # Undo may only delete this name, if a command made it as a hard link.
            linked = self._latest.other_names_of(path)
            entries += (change._replace(path=other) for other in linked)
        return self.record_entries(entries, [data for data in (old, new) if data is not None])

    def record_entries(self, entries: Sequence[Entry], blobs: Sequence[bytes]) -> list[int]:
        """Do the same for a change to several paths, given the contents that its entries name."""
        if not self._journal:
            return []
        self._edited.update(map(str, _files_of(entries)))
        self._journal.tidy(self._position())
        return self._journal.add(self._position(), entries, blobs)

    def discard(self, ids: Sequence[int]) -> None:
        """Delete the entries of a change that did not happen after all."""
        if self._journal:
            self._journal.discard(ids)

    @contextlib.asynccontextmanager
    async def around_command(self, on_changed: Callable[[list[Path]], None]) -> AsyncIterator[None]:
        """Journal what changes inside this block, and name the files, even after a cancel."""
        journal, position = self._journal, self._position()
        if journal is None:
            yield
            return
        with await asyncio.to_thread(journal.hold_blobs):
            before = await self._take()
            if before is None:
                journal.add(position, [running.unrecorded_entry(journal, Status.ABANDONED)])
                yield
                return
            self._first = self._first or before
            marker = running.mark_running(journal, position)
            running.reserve_room(journal)
            head = Heads().in_folder(journal.root)
            if self._stashes is None:
                self._stashes = stashes(journal.root)
            try:
                yield
            finally:  # a cancelled command has changed things too
                with full_collections_put_off():
                    entries = await self._record_even_on_a_full_disk(journal, position, before)
                    if entries is not None:
                        on_changed(sorted(_files_of(entries), key=str))
                        marker.unlink(missing_ok=True)
                        if self._put_under_review:
                            has_committed = Heads().in_folder(journal.root) != head
                            await self._put_under_review(entries, has_committed)
        with contextlib.suppress(OSError, StorageError):  # none of this is urgent
            journal_folder.point_to(journal.root, journal.folder)  # as after `git clean`
            # The first sweep also drops the copy of a file that has since been denied.
            if entries or not self._shared.has_swept:
                swept = await asyncio.to_thread(journal.tidy, position, not self._shared.has_swept)
                self._shared.has_swept |= swept

    async def changed_since_first_checkpoint(self) -> set[Path]:
        """Return the files that have changed since the turn's first command, between calls too."""
        if not (self._first and self._journal):
            return set()
        from nub_lsp.workspace.changes import comparison

        with await asyncio.to_thread(self._journal.hold_blobs):
            now = await self._take()
        return _files_of(comparison.compare(self._first, now)) if now else set()

    def forget_first_checkpoint(self) -> None:
        self._first = None

    async def _record_even_on_a_full_disk(
        self, journal: Journal, position: JournalPosition, before: "Checkpoint"
    ) -> list[Entry] | None:
        with contextlib.suppress(StorageError):
            return await self._record(journal, position, before, copying=True)
        running.release_room(journal)
        try:
            return await self._record(journal, position, before, copying=False)
        except StorageError as error:
            raise StorageError(
                f"the command ran, but what it changed could not be stored in {journal.folder} "
                f"({error.__cause__}), so /undo cannot take it back. Make room there, then go on."
            ) from error

    async def _record(
        self, journal: Journal, position: JournalPosition, before: "Checkpoint", copying: bool
    ) -> list[Entry] | None:
        """Journal and return a command's changes, or None if the project has grown too large."""
        from nub_lsp.workspace.changes import comparison

        after = await self._take(afterwards=True, copying=copying)
        if after is None:
            return None
        entries = await asyncio.to_thread(
            comparison.own_changes, journal, position.session, before, after
        )
        if self._stashes and (popped := self._stashes - stashes(journal.root)):
            self._stashes -= popped
            # That work may now be only in the files, which undo must know.
            loss = Entry(journal.root / ".git", UNCOVERED, UNCOVERED, "command")
            entries.append(loss._replace(undone=Status.ABANDONED))
        if not entries:
            return []
        saved = await self._workspace.saved_since(before.begun_ns, _files_of(entries))
        entries = list(comparison.without_editor_saves(entries, saved))
        self._by_commands += await asyncio.to_thread(journal.add, position, entries, saved.values())
        return entries

    async def _take(self, afterwards: bool = False, copying: bool = True) -> "Checkpoint | None":
        from nub_lsp.workspace.changes.checkpoints import TooLarge
        from nub_lsp.workspace.search.ignore_files import HugeIgnoreFile

        if not (checkpoints := self._checkpoints):
            return None
        also_covered = self._covered_despite_ignore_rules()
        abandoned = threading.Event()
        try:
            self._latest = await asyncio.to_thread(
                checkpoints().take,
                abandoned,
                also_covered,
                afterwards=afterwards,
                copying=copying,
            )
            return self._latest
        except (TooLarge, HugeIgnoreFile) as cause:
            self._checkpoints = self._shared.current = None
            self._warn(f"/undo will not cover what commands change: {cause}")
            return None
        finally:
            abandoned.set()

    def _covered_despite_ignore_rules(self) -> Iterable[str]:
        """Name the files that this turn has edited or copied before."""
        names = list(self._edited)
        return chain(names, self._latest.copied_files() if self._latest else ())


def _files_of(entries: Sequence[Entry]) -> set[Path]:
    return {entry.path for entry in entries if entry.is_in_effect and not entry.is_about_a_folder}
