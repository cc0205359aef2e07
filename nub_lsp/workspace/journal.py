"""The bytes of every file before and after nub changed it, written before the change is made."""

import hashlib
from pathlib import Path

from nub_lsp.core.errors import StorageError
from nub_lsp.core.record import Record
from nub_lsp.workspace.disk import write_file
from nub_lsp.workspace.records import append, open_log, private_folder


class Entry(Record):
    version: int = 1
    node: str  # the session's head when the change was made
    path: str
    before: str | None  # SHA-256, which names a file in blobs/; None: there was no file
    after: str | None


class Journal:
    """One session's entries, in `SESSION.jsonl` beside the blobs that all sessions share."""

    def __init__(self, folder: Path, session: str) -> None:
        self._folder = folder
        self._path = folder / f"{session}.jsonl"

    @classmethod
    def of(cls, session_file: Path) -> "Journal":
        return cls(session_file.parent.with_name("journal"), session_file.stem)

    def delete(self) -> None:
        self._path.unlink(missing_ok=True)

    def record(self, node: str, path: Path, before: bytes | None, after: bytes | None) -> None:
        try:
            private_folder(self._folder)
            entry = Entry(
                node=node, path=str(path), before=self._store(before), after=self._store(after)
            )
            with open_log(self._path) as log:
                append(log, entry.model_dump_json().encode() + b"\n")
        except OSError as error:
            raise StorageError(
                f"cannot keep the old text of {path.name} in {self._folder}: {error.strerror}. "
                "The file was not changed; make room there and try again."
            ) from error

    def _store(self, data: bytes | None) -> str | None:
        if data is None:
            return None
        digest = hashlib.sha256(data).hexdigest()
        blob = self._folder / "blobs" / digest
        if not blob.exists():
            write_file(blob, data, 0o600)
        return digest
