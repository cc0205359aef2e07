"""One session's file: reading what has been added, and adding to it."""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import BinaryIO

from pydantic import TypeAdapter, ValidationError

from nub_lsp.core.errors import NubError, StorageError, UsageError
from nub_lsp.core.record import Record
from nub_lsp.platform.locks import try_lock
from nub_lsp.session.nodes import VERSION, Header, MarkNode, Node
from nub_lsp.workspace.disk import write_file
from nub_lsp.workspace.records import append, keep_private, open_log, private_folder

UNTITLED = "(its first line is damaged)"
LINK = re.compile(rb'\{"id": ?"(n\d+)"')
_PARENT = re.compile(rb'"parent": ?"(n\d+)"')


class Log:
    """Remembers how far it has read, so that only what another process added is read again."""

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self.path = path
        self.header: Header | None = None  # None until the file exists
        self._warn = warn
        self._file: BinaryIO | None = None
        self._offset = 0
        self._lines = 0
        self._at_line_start = True

    @property
    def is_locked(self) -> bool:
        return self._file is not None

    @property
    def has_lost_lines(self) -> bool:
        """Tell whether the file is gone, or an older copy has taken its place."""
        try:
            return self.path.stat().st_size < self._offset
        except (FileNotFoundError, NotADirectoryError):
            return True

    def follow_replacement(self) -> None:
        """Move the lock to the file that now has this name, as after `git stash pop`."""
        if self._file and not os.path.samestat(os.fstat(self._file.fileno()), self.path.stat()):
            self.unlock()
            self.lock()

    def rewrite(self, *records: Record) -> None:
        """Replace the file with these records, all of them or none."""
        data = _lines_of(records)
        try:
            private_folder(self.path.parent)
            write_file(self.path, data, 0o600)
        except OSError as error:
            raise self._unwritable(error) from error
        self._offset = len(data)
        self._lines = len(records)
        self._at_line_start = True

    def read_on(self) -> Iterator[Node]:
        """Yield the nodes added since the last call. A damaged line may become an empty mark."""
        try:
            with self.path.open("rb") as file:
                file.seek(self._offset)
                for line in file:
                    if self._at_line_start:
                        self._lines += 1
                    if self.header is None:
                        self.header = parse_header(self.path, line)
                    if line.strip() and (node := self._parse(line)):
                        yield node
                    self._offset += len(line)
                    self._at_line_start = line.endswith(b"\n")
        except FileNotFoundError:
            return
        except OSError as error:
            raise StorageError(f"cannot read {self.path}: {error.strerror}") from error

    def lock(self) -> None:
        if self._file:
            return
        try:
            file = open_log(self.path)
        except OSError as error:
            raise self._unwritable(error) from error
        if not try_lock(file):
            file.close()
            raise NubError(
                f"session {self.path.stem} is in use by another nub process; "
                "wait for its turn to end, or start a new session"
            )
        keep_private(self.path)
        self._file = file

    def unlock(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def write(self, *records: Record) -> None:
        assert self._file, "lock first"
        data = b"" if self._at_line_start else b"\n"
        data += _lines_of(records)
        try:
            append(self._file, data)
        except OSError as error:
            raise self._unwritable(error) from error
        self._offset += len(data)
        self._lines += len(records)
        self._at_line_start = True

    def _parse(self, line: bytes) -> Node | None:
        link = LINK.match(line)
        if self._lines == 1 and not link and self.header and self.header.title != UNTITLED:
            return None
        try:
            if (node := _nodes().validate_json(line)).id:
                return node
        except ValidationError:
            pass
        self._warn(f"line {self._lines} of {self.path} is damaged and was left out")
        if not (parent := _PARENT.search(line)):
            return None
        return MarkNode(parent=parent[1].decode()).model_copy(
            update={"id": link[1].decode() if link else ""}
        )

    def _unwritable(self, error: OSError) -> StorageError:
        return StorageError(
            f"cannot write the session to {self.path}: {error.strerror}. Nothing runs unrecorded; "
            "make room or mend the permissions there, then go on."
        )


def _lines_of(records: Sequence[Record]) -> bytes:
    return b"".join(record.model_dump_json().encode() + b"\n" for record in records)


def parse_header(path: Path, line: bytes) -> Header:
    """Read a session's first line. If it is damaged, only the title is lost."""
    try:
        data = json.loads(line)
        if data["version"] > VERSION:
            raise UsageError(
                f"session {path.stem} is version {data['version']}, and this nub reads version "
                f"{VERSION}; upgrade nub to open it"
            )
        return Header.model_validate(data)
    except (ValueError, LookupError, TypeError):
        return Header(id=path.stem, title=UNTITLED)


@cache
def _nodes() -> TypeAdapter[Node]:
    return TypeAdapter(Node)
