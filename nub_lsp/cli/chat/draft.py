"""Keeps the input's text in a file, so that it survives a crash or a closed terminal."""

import contextlib
from pathlib import Path
from typing import BinaryIO

from nub_lsp.platform.locks import try_lock
from nub_lsp.workspace.records import append, open_log

MOST_TERMINALS = 20  # in one project; a further one keeps no draft


class DraftFile:
    """Holds the first of a project's draft files that no other terminal has locked."""

    def __init__(self, stem: Path) -> None:
        self.left_over = ""  # by the terminal that had the file before
        self._file: BinaryIO | None = None
        with contextlib.suppress(OSError):
            self._claim(stem)

    def save(self, text: str) -> None:
        if self._file:
            with contextlib.suppress(OSError):
                self._file.truncate(0)
                append(self._file, text.encode(errors="replace"))

    def _claim(self, stem: Path) -> None:
        for number in range(1, MOST_TERMINALS + 1):
            path = stem.with_suffix(f".draft{number}")
            file = open_log(path)
            if try_lock(file):
                self._file = file
                self.left_over = path.read_bytes().decode(errors="replace")
                return
            file.close()
