"""Keeps on disk what a running turn holds only in memory: the reply so far, and the queue.

The file lies beside the session's, and is removed when the turn ends. One that is found later
was left by a process that died. It is a convenience, so a failure to write it stops nothing.
"""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pydantic import ValidationError

from nub_lsp.core.record import Record, Text
from nub_lsp.workspace.records import append, open_private

SUFFIX = ".recovery"


class _Line(Record):
    """The start of a reply, more of its text, or all that is queued."""

    after: str | None = None  # the node that the reply follows
    model: Text = ""
    text: Text = ""
    unsent: dict[str, Text] | None = None


class Remains(NamedTuple):
    """What a turn left behind."""

    after: str | None  # None if no turn was cut short
    model: str
    reply: str
    unsent: dict[str, str]  # texts, by their submissions' ids


class RecoveryLog:
    """Only the process that holds the session's lock may use this."""

    def __init__(self) -> None:
        self.is_recording = False  # from the turn's first request to the model
        self._file: BinaryIO | None = None
        self._noted: dict[str, str] | None = None  # the queue, as the open file has it

    def begin_reply(self, session_path: Path, after: str | None, model: str) -> None:
        self.is_recording = True
        self._open(session_path)
        self._write(_Line(after=after, model=model))

    def add_text(self, text: str) -> None:
        self._write(_Line(text=text))

    def note_unsent(self, unsent: Mapping[str, str]) -> None:
        if unsent != self._noted and self._write(_Line(unsent=dict(unsent))):
            self._noted = dict(unsent)

    def finish(self, session_path: Path, unsent: Mapping[str, str]) -> None:
        """Remove the file, or leave in it only the texts that nobody has been handed."""
        self.is_recording = False
        self._close()
        with contextlib.suppress(OSError):
            session_path.with_suffix(SUFFIX).unlink()
        if unsent:
            self._open(session_path)
            self.note_unsent(unsent)
            self._close()

    def _open(self, session_path: Path) -> None:
        with contextlib.suppress(OSError):
            self._file = self._file or open_private(session_path.with_suffix(SUFFIX))

    def _close(self) -> None:
        if self._file:
            self._file.close()
            self._file = self._noted = None

    def _write(self, line: _Line) -> bool:
        if self._file:
            with contextlib.suppress(OSError):
                append(self._file, line.model_dump_json(exclude_defaults=True).encode() + b"\n")
                return True
        return False


def has_remains(session_path: Path) -> bool:
    return session_path.with_suffix(SUFFIX).is_file()


def read_remains(session_path: Path) -> Remains:
    """Read as far as the file is whole. A crash may have cut its last line."""
    start = _Line()
    pieces: list[str] = []
    unsent: dict[str, str] = {}
    with contextlib.suppress(OSError, ValidationError):
        for data in session_path.with_suffix(SUFFIX).read_bytes().splitlines():
            line = _Line.model_validate_json(data)
            if line.after:
                start, pieces = line, []
            elif line.unsent is not None:
                unsent = line.unsent
            else:
                pieces.append(line.text)
    return Remains(start.after, start.model, "".join(pieces), unsent)
