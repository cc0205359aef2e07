"""Tells the changes under review what the editor does with their files."""

import os
from pathlib import Path

from nub_lsp.core.background import BackgroundWork
from nub_lsp.lsp.buffers.document import Document, SyncState
from nub_lsp.lsp.buffers.documents import Documents
from nub_lsp.lsp.rpc.params import DidRename
from nub_lsp.workspace.review.likeness import skeleton
from nub_lsp.workspace.review.pending import PendingChanges
from nub_lsp.workspace.review.version import Version
from nub_lsp.workspace.uris import real_path


class ReviewWatcher:
    def __init__(self, pending: PendingChanges, documents: Documents) -> None:
        self._pending = pending
        self._documents = documents
        self._work = BackgroundWork()
        # The last untitled buffer that was closed while under review, by its text.
        self._closed_untitled: dict[str, Path] = {}

    def start(self) -> None:
        self._work.start(self._pending.watch())

    def close(self) -> None:
        self._work.cancel()

    def did_open(self, uri: str) -> None:
        if document := self._documents.named(uri):
            if document.path in self._closed_untitled.values():
                self._closed_untitled = {}  # its name is another buffer's now
            self._follow_first_save(document)
            self._work.start(self._opened(document))

    def will_close(self, uri: str) -> None:
        """Look at the file once its buffer is gone, as that may have held unsaved changes."""
        document = self._documents.named(uri)
        if document and document.path in self._pending.views:
            if document.is_untitled and document.path in self._pending.listing.files:
                self._closed_untitled = {skeleton(document.reviewed_text): document.path}
                for other in reversed(list(self._documents)):
                    self._follow_first_save(other)
            self._work.start(self._pending.check([document.path]))

    def did_rename(self, params: DidRename) -> None:
        pairs = [(real_path(each.old_uri), real_path(each.new_uri)) for each in params.files]
        self._work.start(self._pending.renamed([(old, new) for old, new in pairs if old and new]))

    async def files_with_unsaved_changes(self) -> set[Path]:
        """Return the files whose buffers hold a change of nub's that the disk lacks."""
        await self._pending.check([document.path for document in self._documents])
        return {
            document.path
            for document in self._documents
            if document.path in self._pending.listing.files
            and document.sync_state() is SyncState.UNSAVED
            and self._pending.is_missing_from(
                document.path, _saved_text(document), document.reviewed_text
            )
        }

    def _follow_first_save(self, document: Document) -> None:
        """Move an untitled buffer's marks to this file, if it has the text of that buffer.

        Editors report a first save only as one buffer closed and another opened, in either order.
        """
        if document.is_untitled or not self._closed_untitled:
            return
        text = skeleton(document.reviewed_text)
        old = self._closed_untitled.pop(text, None)
        if text and old:
            self._work.start(self._pending.renamed([(old, document.path)]))

    async def _opened(self, document: Document) -> None:
        """Check a file anew. If nub has removed it, its old text in a buffer is no unsaved work."""
        await self._pending.check([document.path])
        record = self._pending.ledger.record(document.path)
        if record and record.is_deleted and not os.path.lexists(document.path):
            is_leftover = (record.text or "").rstrip("\n") == document.content.rstrip("\n")
            if is_leftover:
                document.disown()


def _saved_text(document: Document) -> str:
    return Version.of_file(document.path, document.file.data).text or ""
