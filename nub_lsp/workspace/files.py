"""Reads and changes files through the Workspace port, without overwriting anything unseen."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Collection
from pathlib import Path
from typing import NamedTuple

from nub_lsp.core.errors import ToolError, UnconfirmedError
from nub_lsp.core.ports import Workspace
from nub_lsp.workspace.changes.marks import TrackedHunk
from nub_lsp.workspace.changes.pending import PendingChanges
from nub_lsp.workspace.changes.recorder import Recorder
from nub_lsp.workspace.disk import within_memory
from nub_lsp.workspace.seen import SeenFiles
from nub_lsp.workspace.text.encoding import Decoded, decode, to_lf
from nub_lsp.workspace.text.lines import lacks_final_newline

ATTEMPTS = 8

Rewrite = Callable[[str | None], str]
"""Turns a file's text (None if there is no file) into its new text. It runs again after a race."""

Transform = Callable[[bytes | None], bytes | None]
"""Does the same with bytes. To return None is to delete the file."""


class Change(NamedTuple):
    """A file's text before and after a change."""

    before: str | None
    after: str
    note: str = ""  # for the model, about the file's encoding


class Files:
    """Changes a folder's files one at a time, for all of its sessions and for the user."""

    def __init__(self, workspace: Workspace, pending: PendingChanges) -> None:
        self.workspace = workspace
        self.pending = pending
        self.write_lock = asyncio.Lock()

    async def read(self, path: Path) -> str | None:
        with within_memory(path):
            return text_of(path, await self.workspace.read(path))

    async def change(
        self, path: Path, rewrite: Rewrite, recorder: Recorder, seen: SeenFiles
    ) -> Change:
        """Make a session's own change, which is journalled and marked for review."""
        tried: list[Change] = []

        def transform(old: bytes | None) -> bytes:
            file = decoded(path, old or b"")
            file = file._replace(raw=seen.shared(path, file.raw))
            before = None if old is None else seen.shared(path, file.text)
            tried[:] = [Change(before, rewrite(before), file.note)]
            return file.encode(tried[0].after)

        async with self._changing(path):
            await self._swap(path, transform, recorder)
            change = tried[-1]
            seen.written.add(path)
            self.pending.add(path, change.before, to_lf(change.after))
        return change

    async def change_bytes(self, path: Path, transform: Transform, recorder: Recorder) -> None:
        """Make a session's own change that is no edit of text, such as a deletion."""
        async with self._changing(path):
            data = await self._swap(path, transform, recorder)
            file = None if data is None else decode(data)
            self.pending.caught_up(path, file.text if file else None)

    async def restore(self, path: Path, transform: Transform) -> None:
        """Change a file for the user's undo or redo, which is neither journalled nor marked."""
        async with self._changing(path):
            data = await self._swap(path, transform)
            file = None if data is None else decode(data)
            self.pending.caught_up(path, file.text if file else None)

    async def revert(self, path: Path, ids: Collection[str]) -> list[TrackedHunk]:
        """Take these hunks back. Return those that stay because the user has typed in them."""
        stuck: list[TrackedHunk] = []

        def transform(old: bytes | None) -> bytes | None:
            before = text_of(path, old)
            file = self.pending.caught_up(path, before)
            text, stuck[:] = file.reverted(ids)
            if before is None or (file.created and not text):
                return None
            if lacks_final_newline(before):
                text = text.removesuffix("\n")
            return encoded_like(old, text)

        async with self._changing(path):
            text = text_of(path, await self._swap(path, transform))
            self.pending.drop(set(ids) - {mark.id for mark in stuck})
            self.pending.caught_up(path, text)
        return stuck

    @contextlib.asynccontextmanager
    async def _changing(self, path: Path) -> AsyncIterator[None]:
        async with self.write_lock:
            with self.pending.changing(path):
                yield

    async def _swap(
        self, path: Path, transform: Transform, recorder: Recorder | None = None
    ) -> bytes | None:
        """Replace a file only if it still reads as it did, and else start again."""
        for _ in range(ATTEMPTS):
            with within_memory(path):
                old = await self.workspace.read(path)
                new = transform(old)
            entry_ids = recorder.record_before_write(path, old, new) if recorder else []
            may_have_happened = True
            try:
                if await self.workspace.replace(path, old, new):
                    return new
                may_have_happened = False
            except ToolError as error:
                may_have_happened = isinstance(error, UnconfirmedError)
                raise
            finally:
                if recorder and not may_have_happened:
                    recorder.discard(entry_ids)
        raise ToolError(f"{path.name} keeps changing, so it was left alone; try again shortly")


class SessionFiles(NamedTuple):
    """The folder's files as one session's tools use them."""

    files: Files
    recorder: Recorder
    seen: SeenFiles

    async def read(self, path: Path) -> str | None:
        text = await self.files.read(path)
        return text and self.seen.shared(path, text)

    async def change(self, path: Path, rewrite: Rewrite) -> Change:
        return await self.files.change(path, rewrite, self.recorder, self.seen)

    async def change_bytes(self, path: Path, transform: Transform) -> None:
        await self.files.change_bytes(path, transform, self.recorder)


def text_of(path: Path, data: bytes | None) -> str | None:
    return None if data is None else decoded(path, data).text


def decoded(path: Path, data: bytes) -> Decoded:
    """Decode a file's bytes, or refuse a file that is binary or too large for the memory."""
    with within_memory(path):
        file = decode(data)
    if file is None:
        raise ToolError(f"{path.name} is a binary file")
    return file


def encoded_like(old: bytes | None, text: str) -> bytes:
    """Encode a text with the encoding and the line endings of the file that it replaces."""
    return (decode(old or b"") or Decoded("")).encode(text)
