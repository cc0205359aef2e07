"""One open buffer, and how it stands to its file."""

import contextlib
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from pathlib import Path

from nub_lsp.core.errors import ToolError
from nub_lsp.lsp.standard import ContentChange
from nub_lsp.lsp.text import Text
from nub_lsp.workspace.disk import read_file
from nub_lsp.workspace.encoding import Decoded, decode, to_lf

BOM = "\ufeff"


class Standing(Enum):
    CLEAN = auto()
    UNSAVED = auto()
    STALE = auto()  # only the file has changed
    DIVERGED = auto()  # both have


class Document:
    """LSP has no flag for unsaved changes, so this remembers when buffer and file last agreed."""

    def __init__(self, uri: str, path: Path, version: int | None, text: Text) -> None:
        self.uri = uri
        self.path = path
        self.version = version
        self.text = text
        self.is_open = True
        self.recording: list[str] | None = None
        self._stamp: object = ()
        self._look_at_disk()
        self._agreed_disk, self._agreed_text = self.disk, self._disk_text

    @property
    def content(self) -> str:
        """As the model sees it."""
        return to_lf(str(self.text).removeprefix(BOM))

    @property
    def is_misread(self) -> bool:
        """The editor took the file for another encoding, and would save it damaged."""
        return "\ufffd" in str(self.text) and self.file.encoding == "latin-1"

    def change(self, changes: Sequence[ContentChange], version: int | None) -> None:
        for change in changes:
            if change.range is None:
                self.text = Text(change.text, self.text.encoding)
            else:
                self.text.replace(change.range, change.text)
            if self.recording is not None:
                self.recording.append(str(self.text))
        self.version = version
        self._look_at_disk()
        if self.disk is not self._agreed_disk:
            self.standing()  # this may be a reload, which the next keystroke would hide

    def saved(self) -> None:
        # If we saw this save on the disk already, the file may have moved on since.
        if (text := _comparable(self.content)) != self._agreed_text:
            self._look_at_disk(force=True)
            self._agreed_disk, self._agreed_text = self.disk, text

    def disown(self) -> None:
        """The file is being deleted, and the buffer holds nothing that is worth keeping."""
        self._agreed_disk, self._agreed_text = b"\0", _comparable(self.content)

    def standing(self) -> Standing:
        self._look_at_disk(force=True)
        text = _comparable(self.content)
        if text == self._disk_text:
            self._agreed_disk, self._agreed_text = self.disk, text
        typed = text != self._agreed_text
        if self.disk == self._agreed_disk:
            self._agreed_disk = self.disk
            return Standing.UNSAVED if typed else Standing.CLEAN
        return Standing.DIVERGED if typed and self.disk is not None else _only(typed)

    @contextlib.contextmanager
    def recorded(self) -> Iterator[list[str]]:
        """The text now, and after each change from now on."""
        self.recording = [str(self.text)]
        try:
            yield self.recording
        finally:
            self.recording = None

    def _look_at_disk(self, force: bool = False) -> None:
        try:
            status = self.path.stat()
            stamp: object = status.st_mtime_ns, status.st_size, status.st_ino
        except OSError:
            stamp = None
        if stamp == self._stamp and not force:
            return
        try:
            disk = read_file(self.path)
        except ToolError:
            disk = None
        if self._stamp == () or disk != self.disk:
            self.disk: bytes | None = disk
            self.file = decode(disk or b"") or Decoded("")
            self._disk_text = _comparable(self.file.text)
        self._stamp = stamp


def _only(typed: bool) -> Standing:
    return Standing.UNSAVED if typed else Standing.STALE


def _comparable(text: str) -> str:
    """Editors add a final newline of their own accord."""
    return text.removesuffix("\n")
