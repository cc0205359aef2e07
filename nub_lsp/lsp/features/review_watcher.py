"""Tells the changes under review what the editor does with their files."""

import asyncio
import os
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

from nub_lsp.lsp.buffers.document import Document, SyncState
from nub_lsp.lsp.buffers.documents import Documents
from nub_lsp.lsp.buffers.saving import BufferSaver
from nub_lsp.lsp.rpc.params import DidRename
from nub_lsp.lsp.rpc.uris import real_path
from nub_lsp.workspace.review.pending import PendingChanges
from nub_lsp.workspace.review.record import Version


class ReviewWatcher:
    def __init__(self, pending: PendingChanges, documents: Documents, saver: BufferSaver) -> None:
        self._pending = pending
        self._documents = documents
        self._tasks: set[asyncio.Task[None]] = set()
        saver.edited_earlier = self._with_unsaved_changes

    def start(self) -> None:
        self._spawn(self._pending.watch())

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    def did_open(self, uri: str) -> None:
        if document := self._documents.named(uri):
            self._spawn(self._opened(document))

    def will_close(self, uri: str) -> None:
        """Look at the file once its buffer is gone, as that may have held unsaved changes."""
        document = self._documents.named(uri)
        if document and document.path in self._pending.views:
            self._spawn(self._pending.check([document.path]))

    def did_rename(self, params: DidRename) -> None:
        pairs = [(real_path(each.old_uri), real_path(each.new_uri)) for each in params.files]
        self._spawn(self._pending.renamed([(old, new) for old, new in pairs if old and new]))

    async def _opened(self, document: Document) -> None:
        """Take no buffer for unsaved work that only shows a file which nub has moved or deleted."""
        await self._pending.check([document.path])
        record = self._pending.ledger.record(document.path)
        if record and record.is_deleted and not os.path.lexists(document.path):
            is_leftover = (record.text or "").rstrip("\n") == document.content.rstrip("\n")
            if is_leftover:
                document.disown()

    async def _with_unsaved_changes(self) -> set[Path]:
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

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def _saved_text(document: Document) -> str:
    return Version.of_file(document.path, document.disk).text or ""
