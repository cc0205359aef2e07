"""Reads and changes files through the Workspace port, without overwriting anything unseen."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from nub_lsp.core.errors import ToolError, UnconfirmedError
from nub_lsp.core.ports import Workspace
from nub_lsp.workspace.changes.entries import file_state
from nub_lsp.workspace.changes.path_states import state_on_disk
from nub_lsp.workspace.changes.recorder import Recorder
from nub_lsp.workspace.disk import missing_folders, remove_if_empty, within_memory
from nub_lsp.workspace.records import is_scratch
from nub_lsp.workspace.review.version import MISSING, Version
from nub_lsp.workspace.seen import SeenFiles
from nub_lsp.workspace.text import notebook
from nub_lsp.workspace.text.encoding import Decoded, decode, to_lf
from nub_lsp.workspace.text.formats import TextFile, decode_file, is_notebook
from nub_lsp.workspace.text.splices import Splice, one_splice

if TYPE_CHECKING:
    from nub_lsp.workspace.review.pending import PendingChanges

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


class _Attempt(NamedTuple):
    """The latest try at a change. A race with the user's typing leads to another.

    It waits beside the bytes of both versions, so it holds no text of its own but what differs.
    """

    form: TextFile
    old: Version
    splice: Splice

    @property
    def pieces(self) -> tuple[str, str, str]:
        """The new text."""
        text = self.old.text or ""
        length = len(text) - 1 if self.old.is_open_ended else len(text)
        return text[: self.splice.start], self.splice.text, text[self.splice.end : length]

    def change(self) -> Change:
        after = "".join(self.pieces)
        before = self.old.text
        if before and self.old.is_open_ended:
            before = before.removesuffix("\n")
        return Change(before, after, self.form.note)


class Files:
    """Changes a folder's files one at a time, for all of its sessions and for the user."""

    def __init__(self, workspace: Workspace, pending: "Callable[[], PendingChanges]") -> None:
        self.workspace = workspace
        self.write_lock = asyncio.Lock()
        self._pending = pending

    @property
    def pending(self) -> "PendingChanges":
        return self._pending()

    async def read(self, path: Path) -> str | None:
        with within_memory(path):
            data = await self.workspace.read(path)
            if data is None:
                return None
            file = decoded(path, data)
            del data  # before `text` makes a further copy
            return file.text

    async def change(
        self, path: Path, rewrite: Rewrite, recorder: Recorder, seen: SeenFiles
    ) -> Change:
        """Make a session's own change, which is journalled and marked for review."""
        tried: tuple[_Attempt, Version] | None = None

        def transform(old: bytes | None) -> bytes:
            nonlocal tried
            attempt = _attempt(path, old, rewrite, seen)
            new = attempt.form.encode(*attempt.pieces)
            tried = attempt, _version(path, new)
            return new

        def mark(attempt: _Attempt, new: Version) -> Change:
            change = attempt.change()
            if attempt.old.state != new.state and not is_scratch(path):
                seen.written.add(path)
                if new.text is None:
                    new = _with_text(new, path, to_lf(change.after), seen)
                self.pending.add_edit(path, attempt.old, new)
            return change

        await self.pending.check([path])
        async with self.changing(path):
            try:
                await self.swap(path, transform, recorder)
            except (UnconfirmedError, asyncio.CancelledError):
                if tried:  # the editor may yet apply it; if not, its hunks stay unseen
                    mark(*tried)
                raise
            assert tried
            return mark(*tried)

    async def change_bytes(self, path: Path, transform: Transform, recorder: Recorder) -> None:
        """Make a session's own change that is no edit of text, such as a deletion."""
        await self.pending.check([path])
        async with self.changing(path):
            mode = state_on_disk(path).mode
            old, new = await self.swap(path, transform, recorder)
            if old != new:
                before = Version.of(path, file_state(old)._replace(mode=mode), old)
                self.pending.add_edit(path, before, Version.of_file(path, new))

    async def restore(self, path: Path, transform: Transform) -> None:
        """Change a file for the user's undo or redo, which is not journalled."""
        async with self.changing(path):
            old, new = await self.swap(path, transform)
            self.pending.note_restored(path, old, new)

    @contextlib.asynccontextmanager
    async def changing(self, path: Path) -> AsyncIterator[None]:
        async with self.write_lock:
            with self.pending.changing([path]):
                yield

    async def swap(
        self, path: Path, transform: Transform, recorder: Recorder | None = None
    ) -> tuple[bytes | None, bytes | None]:
        """Replace a file only if it still reads as it did, and else start again.

        Return its bytes before and after. Call this inside `changing`.
        """
        for _ in range(ATTEMPTS):
            with within_memory(path):
                old = await self.workspace.read(path)
                new = transform(old)
            entry_ids = recorder.record_before_write(path, old, new) if recorder else []
            new_folders = missing_folders(path) if old is None else []
            may_have_happened = True
            try:
                if await self.workspace.replace(path, old, new):
                    return old, new
                may_have_happened = False
            except ToolError as error:
                may_have_happened = isinstance(error, UnconfirmedError)
                raise
            finally:
                if not may_have_happened:
                    remove_if_empty(new_folders)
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


def decoded(path: Path, data: bytes) -> TextFile:
    """Decode a file's bytes, or refuse a file that is binary or too large."""
    if is_notebook(path) and notebook.has_too_many_cells(data):
        raise ToolError(f"{path.name} has over {notebook.MAX_CELLS:,} cells; use a script on it")
    with within_memory(path):
        file = decode_file(path, data)
    if file is None:
        raise ToolError(f"{path.name} is a binary file")
    return file


def encoded_like(old: bytes | None, text: str) -> bytes:
    """Encode a text with the encoding and the line endings of the file that it replaces."""
    return (decode(old or b"") or Decoded("")).encode(text)


def _attempt(path: Path, data: bytes | None, rewrite: Rewrite, seen: SeenFiles) -> _Attempt:
    file = decoded(path, data or b"")
    form, before = file.form, seen.shared(path, file.text)
    del file  # whose text may be a further copy
    if data is None:
        return _Attempt(form, MISSING, Splice(0, 0, rewrite(None)))
    splice = one_splice(before, rewrite(before))
    return _Attempt(form, _with_text(_version(path, data), path, before, seen), splice)


def _version(path: Path, data: bytes | None) -> Version:
    """Describe a file without holding its bytes. Only a notebook's text has to come from them."""
    return Version.of_file(path, data) if is_notebook(path) else Version(file_state(data))


def _with_text(version: Version, path: Path, text: str, seen: SeenFiles) -> Version:
    whole = seen.terminated(path, text)
    return version._replace(text=whole, is_open_ended=len(whole) > len(text))
