"""One open buffer, and how it stands to its file."""

import asyncio
import contextlib
import sys
import time
from collections import deque
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from nub_lsp.core.errors import ToolError
from nub_lsp.core.untitled import untitled_uri
from nub_lsp.lsp.buffers.text import Text, Undo
from nub_lsp.lsp.rpc.params import ContentChange
from nub_lsp.workspace.disk import read_file, stamp_of
from nub_lsp.workspace.text.encoding import Decoded, decode, decode_as
from nub_lsp.workspace.text.formats import decode_file, is_notebook

BOM = "\ufeff"
CHANGES_DURING_A_SAVE = 20
EDITORS_ENCODINGS = (
    *("latin-1", *(f"cp{page}" for page in range(1250, 1259)), "iso8859-2", "iso8859-15"),
    *("koi8-r", "gb18030", "cp932", "shift_jis", "euc_jp", "cp949", "cp950"),
)


class SyncState(Enum):
    CLEAN = auto()
    UNSAVED = auto()
    STALE = auto()  # only the file has changed
    DIVERGED = auto()  # both have


class Save(NamedTuple):
    """What the editor wrote to a file, and when nub learnt of it."""

    data: bytes
    time_ns: int


class Place(NamedTuple):
    """A buffer as a part of a document: all of it, or one cell of a notebook."""

    document: "Document"
    buffer: "Document"
    first_line: int  # the buffer's, in the document's text
    marked: range  # the document's lines whose marks show in this buffer


class Document:
    """An open buffer.

    LSP has no flag for unsaved changes, so this remembers when buffer and file last agreed.
    """

    def __init__(self, uri: str, path: Path, version: int | None, text: Text) -> None:
        self.uri = uri
        self.path = path
        self.version = version
        self.text = text
        self.is_open = True
        self.revision = 0  # nub's own count of changes, as `version` may be missing
        self.last_save: Save | None = None
        self.editing: asyncio.Task[bool] | None = None
        self.recording: list[str] | None = None
        self._latest: deque[list[Undo]] = deque(maxlen=CHANGES_DURING_A_SAVE)
        self._stamp: object = ()
        self.disk: bytes | None = None
        self.file = Decoded("")
        self._disk_text = ""
        self._editors_encoding: str | None = None  # where it differs from nub's guess
        self._look_at_disk()
        self._adopt_editors_encoding()
        self.text_as_opened = self.file.text
        self._agreed_disk: bytes | None = self.disk
        self._agreed_text = self._disk_text
        self._has_matched = _comparable(self.content) == self._disk_text

    @property
    def content(self) -> str:
        """The text as the model sees it: with LF, and without a byte order mark."""
        return _content(str(self.text))

    @property
    def is_untitled(self) -> bool:
        return untitled_uri(self.path) is not None

    @property
    def places(self) -> list[Place]:
        """Where marks show. They count the lines of a notebook's cells, and not of its JSON."""
        is_json = is_notebook(self.path) and self.content.startswith("{")
        return [Place(self, self, 0, range(0 if is_json else sys.maxsize))]

    @property
    def reviewed_text(self) -> str:
        """The text that the lines of marks refer to."""
        file = decode_file(self.path, self.as_saved()) if is_notebook(self.path) else None
        return file.text if file else self.content

    @property
    def is_behind_disk(self) -> bool:
        return self._has_disk_moved() and self.sync_state() is SyncState.STALE

    @property
    def is_misread(self) -> bool:
        """Whether the editor took the file for another encoding, and would save it damaged."""
        return "\ufffd" in str(self.text) and self.file.is_legacy

    def change(self, changes: Sequence[ContentChange], version: int | None) -> None:
        """Apply the changes that the editor reports."""
        # A save before this change is noted now, as the change would hide it.
        if self._has_disk_moved():
            self.sync_state()
        step: list[Undo] = []
        self._latest.appendleft(step)
        for change in changes:
            if change.range is None:
                self.text = Text(change.text, self.text.encoding)
                self._latest.clear()
            else:
                step.append(self.text.replace(change.range, change.text))
            if self.recording is not None:
                self.recording.append(str(self.text))
        self.version = version
        self.revision += 1
        # A reload is noted now too, as the next keystroke would hide it.
        if self.disk is not self._agreed_disk and _comparable(self.content) == self._disk_text:
            self._agreed_disk, self._agreed_text = self.disk, self._disk_text

    def decode(self, data: bytes) -> Decoded | None:
        """Read a version of the file as the editor would."""
        file = decode(data)
        if file and file.is_legacy and self._editors_encoding:
            return decode_as(data, self._editors_encoding)
        return file

    def shows(self, data: bytes) -> bool:
        """Tell whether the buffer holds the text of these bytes."""
        file = self.decode(data)
        return file is not None and _comparable(file.text) == _comparable(self.content)

    def as_saved(self) -> bytes:
        """Return the bytes that the file would hold if the buffer were saved."""
        try:
            if self.disk and self.content == self.file.text:
                return self.disk
            return self.file.encode(self.content, is_guess=not self._editors_encoding)
        except ToolError:  # the user typed something that the file's encoding cannot hold
            return self.content.encode(errors="replace")

    def saved(self) -> None:
        """Note that the editor has announced a save."""
        # If we saw this save on the disk already, the file may have moved on since.
        if (text := _comparable(self.content)) != self._agreed_text:
            self._look_at_disk(force=True)
            written = self.disk
            if text != self._disk_text and self._had_disk_text():
                text = self._disk_text
            elif text != self._disk_text and self._is_saved_verbatim():
                if self.disk == self._agreed_disk:
                    return  # it was written under another name
                written = self.as_saved()  # and something else has changed the file since
            self._agreed_disk, self._agreed_text = written, text
        self._note_save(self.disk if text == self._disk_text else self.as_saved())

    def disown(self) -> None:
        """Stop counting the buffer's text as unsaved work, as its file is being deleted."""
        self._agreed_disk = b"\0"  # which no text file holds, so the file counts as changed
        self._agreed_text = _comparable(self.content)

    def sync_state(self) -> SyncState:
        """Read the file, and tell which of the two has changed since they last agreed."""
        self._look_at_disk(force=True)
        text = _comparable(self.content)
        if text == self._disk_text:
            if text != self._agreed_text:  # not every save is announced
                self._note_save(self.disk)
            self._agreed_disk, self._agreed_text = self.disk, self._disk_text
            self._has_matched = True
        typed = text != self._agreed_text
        if self.disk == self._agreed_disk:
            self._agreed_disk = self.disk  # the same object, for `_has_disk_moved`
            return SyncState.UNSAVED if typed else SyncState.CLEAN
        if not typed:
            return SyncState.STALE
        return SyncState.UNSAVED if self.disk is None else SyncState.DIVERGED

    @contextlib.contextmanager
    def recorded(self) -> Iterator[list[str]]:
        """Collect the text as it is now, and after each change inside this block."""
        texts = self.recording = [str(self.text)]
        try:
            yield texts
        finally:
            if self.recording is texts:
                self.recording = None

    def _note_save(self, data: bytes | None) -> None:
        if data is not None:
            self.last_save = Save(data, time.time_ns())

    def _adopt_editors_encoding(self) -> None:
        """Find how the editor read a legacy file, so that its text is not taken for typing."""
        text = _comparable(self.content)
        if not (self.disk and self.file.is_legacy) or text == self._disk_text:
            return
        for encoding in EDITORS_ENCODINGS:
            file = decode_as(self.disk, encoding)
            if _comparable(file.text) == text:
                self._editors_encoding, self.file, self._disk_text = encoding, file, text
                return

    def _had_disk_text(self) -> bool:
        """Tell whether the buffer held the file's text a few changes ago.

        Some editors save in the background, and announce it after changes that the file lacks.
        """
        earlier = self.text.earlier(self._latest)
        return any(_comparable(_content(each)) == self._disk_text for each in earlier)

    def _is_saved_verbatim(self) -> bool:
        """Tell whether a save writes the buffer's text as it is, in an encoding that nub reads."""
        as_utf8 = (self.disk or b"").decode(errors="replace")
        return self._has_matched and "\ufffd" not in as_utf8 and "\x1b" not in as_utf8  # ISO 2022

    def _has_disk_moved(self) -> bool:
        self._look_at_disk()
        return self.disk is not self._agreed_disk

    def _look_at_disk(self, force: bool = False) -> None:
        stamp = stamp_of(self.path)
        if stamp == self._stamp and not force:
            return
        try:
            disk = read_file(self.path)
        except ToolError:
            disk = None
        if self._stamp == () or disk != self.disk:
            self.disk = disk
            self.file = self.decode(disk or b"") or Decoded("")
            self._disk_text = _comparable(self.file.text)
        self._stamp = stamp


def _content(buffer: str) -> str:
    return Decoded(buffer.removeprefix(BOM)).text


def _comparable(text: str) -> str:
    """Drop the final newline, which editors add of their own accord."""
    return text.removesuffix("\n")
