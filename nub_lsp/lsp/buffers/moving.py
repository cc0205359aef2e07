"""Moves files so that their open buffers go along, unsaved text included."""

import shutil
from pathlib import Path

from lsprotocol import types

from nub_lsp.core.errors import ToolError
from nub_lsp.lsp.buffers import apply
from nub_lsp.lsp.buffers.document import Document, SyncState
from nub_lsp.lsp.buffers.documents import Documents
from nub_lsp.lsp.buffers.saving import BufferSaver
from nub_lsp.lsp.capabilities import ClientFeatures
from nub_lsp.lsp.rpc.dispatch import Rpc
from nub_lsp.workspace.disk import Disk, move_entry, read_file


class BufferMover:
    """Has the editor rename each open file, as not all of them follow a renamed folder."""

    def __init__(
        self, rpc: Rpc, client: ClientFeatures, documents: Documents, saver: BufferSaver
    ) -> None:
        self._rpc = rpc
        self._client = client
        self._documents = documents
        self._saver = saver

    async def move(self, source: Path, target: Path) -> None:
        opened = [each for each in self._documents if each.path.is_relative_to(source)]
        for document in opened:
            await apply.settle(document)
            if document.sync_state() is SyncState.DIVERGED:
                raise ToolError(
                    f"{document.path.name} has unsaved changes in the editor and has also changed "
                    "on disk, so nothing was moved; the user has to save or reload it first"
                )
        for document in opened:
            await self._move_open(document, target / document.path.relative_to(source))
        if not opened or source.is_dir():
            _move_the_rest(source, target)

    async def _move_open(self, document: Document, target: Path) -> None:
        exists = document.path.exists()
        unsaved = self._unsaved_bytes(document)
        if exists and self._client.rename and await self._rename_in_editor(document, target):
            await self._documents.until(lambda: self._documents.at(target), apply.STRAGGLER_SECONDS)
        elif exists:
            unsaved = self._unsaved_bytes(document)  # the user may have typed meanwhile
            move_entry(document.path, target)

        if unsaved is not None and not self._documents.at(target):
            # The buffer could not follow, so its text goes into the file.
            await Disk().replace(target, read_file(target), unsaved)
        if document.path in self._saver.edited:
            self._saver.edited.add(target)
        document.disown()

    async def _rename_in_editor(self, document: Document, target: Path) -> bool:
        """Ask the editor to rename a file, and tell from the disk whether it did."""
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ToolError(f"cannot make {target.parent}: {error.strerror}") from error
        # By its real path, since the buffer may have been opened through a link, which stays.
        rename = types.RenameFile(old_uri=document.path.as_uri(), new_uri=target.as_uri())
        with self._documents.unattended(target):
            await apply.request_change(self._rpc, rename)
        return target.exists() and not document.path.exists()

    def _unsaved_bytes(self, document: Document) -> bytes | None:
        return document.as_saved() if document.sync_state() is SyncState.UNSAVED else None


def _move_the_rest(source: Path, target: Path) -> None:
    """Move a path, into the folders that were made at its new place for the open files."""
    if source.is_symlink() or not (source.is_dir() and target.is_dir()):
        move_entry(source, target)
        return
    try:
        for entry in list(source.iterdir()):
            _move_the_rest(entry, target / entry.name)
        shutil.copymode(source, target)
        source.rmdir()
    except OSError as error:
        raise ToolError(f"cannot move all of {source}: {error.strerror}") from error
