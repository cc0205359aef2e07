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
from nub_lsp.lsp.buffers.content import BOM, are_equal, content_of, reads_alike
from nub_lsp.lsp.buffers.stored import StoredFile
from nub_lsp.lsp.buffers.text import Text
from nub_lsp.lsp.rpc.params import ContentChange
from nub_lsp.workspace.changes.entries import digest_of, file_state
from nub_lsp.workspace.disk import read_file, stamp_of
from nub_lsp.workspace.text.encoding import Decoded, decode, decode_as
from nub_lsp.workspace.text.formats import decode_file, is_notebook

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

    file: StoredFile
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
        self.recording: list[Text] | None = None
        self._earlier: deque[Text] = deque(maxlen=CHANGES_DURING_A_SAVE)
        self._stamp: object = ()
        self._editors_encoding: str | None = None  # where it differs from nub's guess
        self.file = self._expected = self._stored(None)
        self._look_at_disk()
        self._adopt_editors_encoding()
        self._file_as_opened = self.file
        self._agreed_digest = self.file.digest
        self._agreed_text = self.file.text
        self._has_matched = self._shows_file

    @property
    def content(self) -> str:
        """The text as the model sees it: with LF, and without a byte order mark."""
        return "".join(content_of(self.text))

    @property
    def text_as_opened(self) -> str:
        """The content that the file had when the buffer was opened."""
        return "".join(content_of(self._file_as_opened.text))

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
        return "".join(self.reviewed_pieces())

    @property
    def is_behind_disk(self) -> bool:
        return self._has_disk_moved() and self.sync_state() is SyncState.STALE

    @property
    def is_misread(self) -> bool:
        """Whether the editor took the file for another encoding, and would save it damaged."""
        return self.file.form.is_legacy and "\ufffd" in self.text

    def reviewed_pieces(self) -> Iterator[str]:
        file = decode_file(self.path, self.as_saved()) if is_notebook(self.path) else None
        yield from [file.text] if file else content_of(self.text)

    def change(self, changes: Sequence[ContentChange], version: int | None) -> None:
        """Apply the changes that the editor reports."""
        # A save before this change is noted now, as the change would hide it.
        if self._has_disk_moved():
            self.sync_state()
        self._earlier.append(self.text)
        for change in changes:
            if change.range is None:
                self.text = self.text.rewritten(change.text)
                self._earlier.clear()
            else:
                self.text = self.text.replaced(change.range, change.text)
            if self.recording is not None:
                self.recording.append(self.text)
        self.version = version
        self.revision += 1
        # A reload is noted now too, as the next keystroke would hide it.
        if self.file.digest != self._agreed_digest and self._shows_file:
            self._agreed_digest, self._agreed_text = self.file.digest, self.text

    def decode(self, data: bytes) -> Decoded | None:
        """Read a version of the file as the editor would."""
        file = decode(data)
        if file and file.is_legacy and self._editors_encoding:
            return decode_as(data, self._editors_encoding)
        return file

    def shows(self, data: bytes) -> bool:
        """Tell whether the buffer holds the text of these bytes."""
        file = self.decode(data)
        return file is not None and reads_alike(self.text.rewritten(file.raw), self.text)

    def as_saved(self) -> bytes:
        """Return the bytes that the file would hold if the buffer were saved."""
        is_unchanged = are_equal(content_of(self.text), content_of(self.file.text))
        if is_unchanged and (data := self.file.data):
            return data
        try:
            pieces = content_of(self.text)
            return self._form_to_save().encode(*pieces, is_guess=not self._editors_encoding)
        except ToolError:  # the user typed something that the file's encoding cannot hold
            return self.content.encode(errors="replace")

    def expect_save(self, data: bytes) -> None:
        """Decode what the file is about to hold now, as that would later take a further copy."""
        self._expected = self._stored(data)

    def saved(self) -> None:
        """Note that the editor has announced a save."""
        text = self.text
        # If we saw this save on the disk already, the file may have moved on since.
        if not reads_alike(text, self._agreed_text):
            self._look_at_disk(force=True)
            written = self.file.digest
            if not self._shows_file and self._had_text_of_file():
                text = self.file.text
            elif not self._shows_file and self._is_saved_verbatim():
                if self.file.digest == self._agreed_digest:
                    return  # it was written under another name
                written = digest_of(self.as_saved())  # and something else has changed it since
            self._agreed_digest, self._agreed_text = written, text
        is_on_disk = reads_alike(text, self.file.text)
        self._note_save(self.file if is_on_disk else self._stored(self.as_saved()))

    def disown(self) -> None:
        """Stop counting the buffer's text as unsaved work, as its file is being deleted."""
        self._agreed_digest = ""  # which no file has, so the file counts as changed
        self._agreed_text = self.text

    def sync_state(self) -> SyncState:
        """Read the file, and tell which of the two has changed since they last agreed."""
        self._look_at_disk(force=True)
        has_typed = not reads_alike(self.text, self._agreed_text)
        if self._shows_file:
            if has_typed:  # not every save is announced
                self._note_save(self.file)
            self._agreed_digest, self._agreed_text = self.file.digest, self.text
            self._has_matched = True
            return SyncState.CLEAN
        if self.file.digest == self._agreed_digest:
            return SyncState.UNSAVED if has_typed else SyncState.CLEAN
        if not has_typed:
            return SyncState.STALE
        return SyncState.UNSAVED if self.file.digest is None else SyncState.DIVERGED

    @contextlib.contextmanager
    def recorded(self) -> Iterator[list[Text]]:
        """Collect the text as it is now, and after each change inside this block."""
        texts = self.recording = [self.text]
        try:
            yield texts
        finally:
            if self.recording is texts:
                self.recording = None

    @property
    def _shows_file(self) -> bool:
        return reads_alike(self.text, self.file.text)

    def _form_to_save(self) -> Decoded:
        """Return the file's form, with the buffer's own line endings if a CR would else be lost."""
        form, text = self.file.form, self.text
        has_lf_among_cr = form.raw == "\r" and "\r" in text and "\n" in text
        if has_lf_among_cr or "\r\r\n" in text:
            return form._replace(raw=str(text).removeprefix(BOM))
        return form

    def _note_save(self, file: StoredFile) -> None:
        if file.digest is not None:
            self.last_save = Save(file, time.time_ns())

    def _adopt_editors_encoding(self) -> None:
        """Find how the editor read a legacy file, so that its text is not taken for typing."""
        if not self.file.form.is_legacy or self._shows_file:
            return
        data = self.file.data or b""
        for encoding in EDITORS_ENCODINGS:
            if reads_alike(self.text.rewritten(decode_as(data, encoding).raw), self.text):
                self._editors_encoding = encoding
                self.file = self._stored(data)
                return

    def _had_text_of_file(self) -> bool:
        """Tell whether the buffer held the file's text a few changes ago.

        Some editors save in the background, and announce it after changes that the file lacks.
        """
        return any(reads_alike(each, self.file.text) for each in self._earlier)

    def _is_saved_verbatim(self) -> bool:
        """Tell whether a save writes the buffer's text as it is, in an encoding that nub reads."""
        as_utf8 = (self.file.data or b"").decode(errors="replace")
        return self._has_matched and "\ufffd" not in as_utf8 and "\x1b" not in as_utf8  # ISO 2022

    def _has_disk_moved(self) -> bool:
        self._look_at_disk()
        return self.file.digest != self._agreed_digest

    def _look_at_disk(self, force: bool = False) -> None:
        stamp = stamp_of(self.path)
        if stamp == self._stamp and not force:
            return
        try:
            data = read_file(self.path)
        except ToolError:
            data = None
        digest = file_state(data).digest
        if digest != self.file.digest:
            is_expected = digest == self._expected.digest
            self.file = self._expected if is_expected else self._stored(data, digest)
        self._stamp = stamp

    def _stored(self, data: bytes | None, known_digest: str | None = None) -> StoredFile:
        """Describe a version of the file as the editor would read it."""
        digest = known_digest or file_state(data).digest
        file = self.decode(data or b"")
        is_reversible = file and not (file.is_legacy or is_notebook(self.path))
        file = file or Decoded("")
        text = self.text.rewritten(file.raw)
        return StoredFile(digest, file.form, text, None if is_reversible else data)
