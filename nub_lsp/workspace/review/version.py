"""One state of a file, with its text if it has one."""

from pathlib import Path
from typing import NamedTuple

from nub_lsp.workspace.changes.entries import NOTHING, PathState, file_state
from nub_lsp.workspace.text.formats import decode_file
from nub_lsp.workspace.text.lines import lacks_final_newline


class Version(NamedTuple):
    """What is at a path at one time."""

    state: PathState
    data: bytes | None = None
    text: str | None = None  # with a last newline; None for all but a text file
    is_open_ended: bool = False  # the file itself has no last newline

    @classmethod
    def of(cls, path: Path, state: PathState, data: bytes | None) -> "Version":
        file = decode_file(path, data) if data is not None and state.kind == "file" else None
        return cls.of_text(state, data, file.text) if file else cls(state, data)

    @classmethod
    def of_text(cls, state: PathState, data: bytes | None, *pieces: str) -> "Version":
        is_open_ended = lacks_final_newline(pieces[-1])
        text = "".join((*pieces, "\n") if is_open_ended else pieces)
        return cls(state, data, text, is_open_ended)

    @classmethod
    def of_file(cls, path: Path, data: bytes | None) -> "Version":
        return cls.of(path, file_state(data), data)

    @property
    def exists(self) -> bool:
        return self.state.kind in ("file", "link")


MISSING = Version(NOTHING)
