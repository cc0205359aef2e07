"""What the user approved for one project: parts of its configuration, and `Always allow` rules."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from nub_lsp.core.errors import StorageError, UsageError
from nub_lsp.core.record import Record, Text
from nub_lsp.core.textfile import read_text
from nub_lsp.workspace.disk import write_file


class Grant(Record):
    kind: Literal["tool", "command", "folder", "setting", "host", "private host"]
    text: Text  # a tool, a glob for commands, a folder to read, a host, or a setting's description
    digest: str = ""  # of a setting's whole value

    def __str__(self) -> str:
        match self.kind:
            case "tool":
                return f"every use of {self.text}"
            case "command":
                unescaped = re.sub(r"\[([*?[])\]", r"\1", self.text)
                return f"the command `{unescaped}`"
            case "folder":
                return f"reading below {self.text}"
            case "host":
                return f"fetching from {self.text}"
            case "private host":
                return f"fetching from {self.text}, a private address"
        return self.text


class _Stored(Record):
    version: Literal[1] = 1
    grants: tuple[Grant, ...] = ()


class Approvals:
    """The stored grants. Each use reads the file, as another nub may have changed it."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def all(self) -> tuple[Grant, ...]:
        if not (text := read_text(self._path)):
            return ()
        try:
            return _Stored.model_validate_json(text).grants
        except ValidationError:
            raise UsageError(
                f"{self._path} is damaged or from a newer nub; delete it to be asked again"
            ) from None

    def texts(self, kind: str) -> list[str]:
        return [grant.text for grant in self.all() if grant.kind == kind]

    def add(self, grants: Iterable[Grant]) -> None:
        self._store(dict.fromkeys([*self.all(), *grants]))

    def revoke(self, grants: Iterable[Grant]) -> None:
        revoked = set(grants)
        self._store(grant for grant in self.all() if grant not in revoked)

    def _store(self, grants: Iterable[Grant]) -> None:
        try:
            text = _Stored(grants=tuple(grants)).model_dump_json(indent=2)
            write_file(self._path, text.encode(), 0o600)
        except OSError as error:
            raise StorageError(f"cannot write {self._path}: {error.strerror}") from error
