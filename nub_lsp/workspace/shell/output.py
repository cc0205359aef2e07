"""A command's output, kept within bounds: start and end in memory, the whole in a file."""

import contextlib
import mmap
import os
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from nub_lsp.workspace.disk import MAX_FILE_BYTES
from nub_lsp.workspace.records import private_folder

HEAD_BYTES = 8_000
TAIL_BYTES = 16_000  # more than the head, as verdicts come last
KEPT_FILES = 20


class Output:
    def __init__(self, folder: Path, secrets: Sequence[str] = ()) -> None:
        self._secrets = secrets
        self._folder = folder
        self._kept = bytearray()
        self._size = 0
        self._path: Path | None = None
        self._file: BinaryIO | None = None

    def add(self, chunk: bytes) -> None:
        before = self._size
        self._size += len(chunk)
        self._kept += chunk
        if self._size <= HEAD_BYTES + TAIL_BYTES:
            return
        try:
            if before <= HEAD_BYTES + TAIL_BYTES:
                self._open().write(self._kept)
            elif self._file and before < MAX_FILE_BYTES:
                self._file.write(chunk[: MAX_FILE_BYTES - before])
        except OSError:  # the command matters more than the copy of its output
            self.close()
            self._path = None
        del self._kept[HEAD_BYTES:-TAIL_BYTES]

    def close(self) -> None:
        if self._file:
            with contextlib.suppress(OSError), self._file:
                self._file.flush()
                _redact(self._file, self._secrets)
            self._file = None

    def text(self) -> str:
        """Return the output, or its start and end around a note on where the rest is."""
        if self._size == len(self._kept):
            return self._kept.decode(errors="replace")
        head = bytes(self._kept[:HEAD_BYTES])
        head = head.rpartition(b"\n")[0] or head  # whole lines, where there are any
        tail = bytes(self._kept[HEAD_BYTES:])
        tail = tail.partition(b"\n")[2] or tail
        note = f"{self._size - len(head) - len(tail)} bytes cut"
        if self._path:
            part = (
                "all" if self._size <= MAX_FILE_BYTES else f"the first {MAX_FILE_BYTES >> 20} MiB"
            )
            note += f"; {part} of the output is in {self._path}"
        return f"{head.decode(errors='replace')}\n[… {note} …]\n{tail.decode(errors='replace')}"

    def _open(self) -> BinaryIO:
        folder = private_folder(self._folder)
        for old in sorted(folder.glob("*.log"), key=lambda log: log.stat().st_mtime)[:-KEPT_FILES]:
            old.unlink()
        self._path = folder / f"{os.urandom(4).hex()}.log"
        self._file = self._path.open("x+b")
        return self._file


def _redact(file: BinaryIO, secrets: Sequence[str]) -> None:
    if secrets and file.tell():
        with mmap.mmap(file.fileno(), 0) as data:
            for secret in map(os.fsencode, secrets):
                place = 0
                while (place := data.find(secret, place)) >= 0:
                    data[place : place + len(secret)] = b"*" * len(secret)
                    place += len(secret)
