"""The Workspace port with the editor's buffers laid over the disk."""

from collections.abc import Collection, Mapping
from pathlib import Path

from nub_lsp.core.errors import ToolError
from nub_lsp.core.ports import User
from nub_lsp.lsp.buffers import apply
from nub_lsp.lsp.buffers.content import BOM, reads_alike
from nub_lsp.lsp.buffers.document import Document, SyncState
from nub_lsp.lsp.buffers.documents import Documents
from nub_lsp.lsp.buffers.moving import BufferMover
from nub_lsp.lsp.buffers.notebook import NotebookDocument
from nub_lsp.lsp.buffers.saving import BufferSaver
from nub_lsp.lsp.buffers.text import Text
from nub_lsp.lsp.capabilities import ClientFeatures
from nub_lsp.lsp.rpc.dispatch import Rpc
from nub_lsp.workspace.disk import Disk, read_file, stamp_of
from nub_lsp.workspace.text import notebook
from nub_lsp.workspace.text.encoding import Decoded, mixes_endings, with_endings_of
from nub_lsp.workspace.text.formats import is_notebook

MAX_BYTES_THROUGH_EDITOR = 2**20


class Buffers:
    """Reads and changes a file in its buffer while it is open, and else on the disk."""

    def __init__(
        self, rpc: Rpc, client: ClientFeatures, documents: Documents, saver: BufferSaver
    ) -> None:
        self._rpc = rpc
        self._client = client
        self._documents = documents
        self._saver = saver
        self._disk = Disk()

    async def read(self, path: Path) -> bytes | None:
        document = self._documents.at(path)
        sync_state = document and document.sync_state()
        if document is None or sync_state is SyncState.STALE or document.is_misread:
            return read_file(path)
        has_no_file = document.file.digest is None and not document.is_untitled
        if sync_state is SyncState.CLEAN and has_no_file:
            return None  # an empty buffer for a file yet to be
        return document.as_saved()

    async def replace(self, path: Path, old: bytes | None, new: bytes | None) -> bool:
        if document := self._documents.at(path):
            await apply.settle(document)
        if await self.read(path) != old:
            return False
        document = self._documents.at(path)
        if document and document.sync_state() is SyncState.DIVERGED:
            raise ToolError(
                f"{path.name} has unsaved changes in the editor and has also changed on disk, so "
                "nothing was changed; the user has to save or reload it first"
            )
        if new == old:
            return True
        if document is None:
            return await self._replace_closed(path, old, new)
        if new is None and document.is_untitled:
            raise ToolError(f"{path.name} is not a file; only the user can close it")
        if new is None:
            document.disown()
            return await self._disk.replace(path, document.file.data, None)
        # With no file to reload, or with one that is to be as the buffer is, no buffer changes.
        if document.sync_state() is SyncState.STALE and (old is None or document.shows(new)):
            return await self._disk.replace(path, old, new)
        return await self._replace_open(document, new)

    async def move(self, source: Path, target: Path) -> None:
        mover = BufferMover(self._rpc, self._client, self._documents, self._saver)
        await mover.move(source, target)

    def stamp(self, path: Path) -> object:
        document = self._documents.at(path)
        return stamp_of(path), document, document and document.revision

    def unsaved(self) -> Mapping[Path, str]:
        return {
            document.path: document.content
            for document in self._documents
            if document.sync_state() in (SyncState.UNSAVED, SyncState.DIVERGED)
        }

    async def before_command(self, user: User) -> None:
        await self._saver.before_command(user)

    async def saved_since(self, time_ns: int, paths: Collection[Path]) -> Mapping[Path, bytes]:
        return await self._saver.saved_since(time_ns, paths)

    async def _replace_open(self, document: Document, new: bytes) -> bool:
        name, sync_state = document.path.name, document.sync_state()
        if document.is_misread:
            raise ToolError(
                f"{name} is not UTF-8, but the editor opened it as that and would damage it; "
                "ask the user to close it, or to reopen it with its own encoding"
            )
        if sync_state is SyncState.STALE:
            await self._saver.reload(document)
            return False
        if isinstance(document, NotebookDocument):
            return await self._replace_cells(document, new)
        wanted = _as_buffer(document, new)
        file_is_mixed = mixes_endings(document.file.form.raw)
        is_evened_out = file_is_mixed and not mixes_endings(str(document.text))
        if is_evened_out and sync_state is SyncState.CLEAN and self._client.save:
            # Saving this buffer would change the ending of other lines, so the plugin reloads it.
            if was_written := await self._disk.replace(document.path, document.file.data, new):
                await self._saver.offer_reload(document)
            return was_written
        self._saver.edited.add(document.path)
        if not await apply.edit_buffer(self._rpc, self._documents, document, wanted):
            await apply.until_typing_pauses(document)
            return False
        # If it came back as anything else, the user has typed, and saving is theirs to choose.
        if sync_state is SyncState.CLEAN and reads_alike(document.text, wanted):
            document.expect_save(new)
            await self._saver.save([document.uri])
        return True

    async def _replace_cells(self, document: NotebookDocument, new: bytes) -> bool:
        """Edit an open notebook's cells. Any other change goes to the disk, if all is saved."""
        was_clean = document.sync_state() is SyncState.CLEAN
        wanted = notebook.parse(new)
        if wanted and notebook.kinds_of(wanted.cells) != notebook.kinds_of(document.sources):
            wanted = None
        if wanted is None or (was_clean and document.stored().with_cells(wanted.cells) != new):
            if not was_clean:
                raise ToolError(
                    f"{document.path.name} has unsaved changes in the editor, so only the text of "
                    "its cells can be changed; the user has to save it first"
                )
            return await self._disk.replace(document.path, document.file.data, new)
        self._saver.edited.add(document.path)
        edits = [
            (cell.document, cell.document.revision, target.source)
            for cell, target in zip(document.cells, wanted.cells, strict=True)
            if cell.document.content != target.source
        ]
        for buffer, revision, source in edits:
            await apply.settle(buffer)
            text = buffer.text.rewritten(with_endings_of(str(buffer.text), source))
            has_typed = buffer.revision != revision
            if has_typed or not await apply.edit_buffer(self._rpc, self._documents, buffer, text):
                await apply.until_typing_pauses(buffer)
                return False
        if was_clean and document.shows(new):
            await self._saver.save([document.uri])
        return True

    async def _replace_closed(self, path: Path, old: bytes | None, new: bytes | None) -> bool:
        """Change a closed file, through the editor where that is safe, for its undo history."""
        is_for_editor = self._client.save and not is_notebook(path)
        if not (is_for_editor and old and new and _survives_editors(path, old, new)):
            return await self._disk.replace(path, old, new)
        planned = apply.plan(Text.of(old.decode(), self._client.encoding), new.decode())
        with self._documents.unattended(path):
            if await apply.request(self._rpc, path.as_uri(), None, planned):
                return not self._documents.at(path) and await self._disk.replace(path, old, new)
            self._saver.edited.add(path)
            # This edit had no version, so look before saving: the user may just have opened it.
            document = self._documents.at(path)
            if document and not await self._comes_to_show(document, new):
                raise apply.warn_of_misplaced_edit(self._rpc, path)
            await self._saver.save([path.as_uri()])
        saved = read_file(path)
        if saved not in (old, new) and (saved or b"").split() != new.split():
            raise apply.warn_of_misplaced_edit(self._rpc, path)
        if saved != old or self._documents.at(path):
            return True
        return await self._disk.replace(path, old, new)  # the editor dropped the edit

    async def _comes_to_show(self, document: Document, data: bytes) -> bool:
        return await self._documents.until(lambda: document.shows(data), apply.STRAGGLER_SECONDS)


def _as_buffer(document: Document, data: bytes) -> Text:
    """Return a file's text with the line endings of its buffer, and its byte order mark if any."""
    mark = BOM if document.text.pieces[0].startswith(BOM) else ""
    endings = Decoded(str(document.text).removeprefix(mark)).form.raw
    if (file := document.decode(data)) is None:
        raise ToolError(f"{document.path.name} is open as text in the editor, and this is not text")
    raw = file.raw if file.form.raw == endings else with_endings_of(endings, file.text)
    return document.text.rewritten(mark + raw)


def _survives_editors(path: Path, *versions: bytes) -> bool:
    """Tell whether an editor would save these versions unchanged.

    Editors even out line endings, add a last one, and guess at encodings.
    """
    status = path.stat()
    if status.st_nlink > 1 or not status.st_mode & 0o200:
        return False
    for data in versions:
        try:
            text = data.decode()
        except UnicodeDecodeError:
            return False
        unusual = any(sign in text for sign in (BOM, "\r", "\0", "\u2028", "\u2029"))
        if unusual or text[-1] != "\n" or len(data) > MAX_BYTES_THROUGH_EDITOR:
            return False
    return True
