"""Between a file's bytes and the text that the model sees: no BOM, and LF for every CRLF."""

import codecs
import re
from typing import NamedTuple

from nub_lsp.core.errors import ToolError
from nub_lsp.workspace.diff import hunks, split_lines

# UTF-32 comes first, as its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_WELL_FORMED_NON_ASCII = re.compile("[^\x00-\x7f\udc80-\udcff]")


class Decoded(NamedTuple):
    """A file's text, with all that is needed to write it back the way it was."""

    raw: str  # with its own line endings
    encoding: str = "utf-8"
    mark: bytes = b""

    @property
    def text(self) -> str:
        return self.raw.replace("\r", "\n") if _is_cr_only(self.raw) else to_lf(self.raw)

    def encode(self, text: str) -> bytes:
        """The bytes of this file once it reads as `text`."""
        errors = "surrogateescape" if self.encoding == "utf-8" else "strict"
        try:
            return self.mark + with_endings_of(self.raw, text).encode(self.encoding, errors)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise ToolError(
                f"the file is {self.encoding}, which cannot hold {character!r} "
                f"(U+{ord(character):04X}), so nothing was changed; write an escape instead"
            ) from None


def to_lf(text: str) -> str:
    return text.replace("\r\n", "\n") if "\r" in text else text  # the test is far quicker


def _is_cr_only(text: str) -> bool:
    return "\n" not in text and "\r" in text


def decode(data: bytes) -> Decoded | None:
    """None for a binary file."""
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            try:
                errors = "surrogateescape" if encoding == "utf-8" else "strict"
                return Decoded(data[len(mark) :].decode(encoding, errors), encoding, mark)
            except UnicodeDecodeError:
                return None
    if b"\0" in data:
        return None
    try:
        return Decoded(data.decode())
    except UnicodeDecodeError:
        damaged = data.decode("utf-8", "surrogateescape")
        # A stray byte does not make a UTF-8 file Latin-1. Both readings keep every byte.
        if _WELL_FORMED_NON_ASCII.search(damaged):
            return Decoded(damaged)
        return Decoded(data.decode("latin-1"), "latin-1")


def with_endings_of(raw: str, text: str) -> str:
    """Unchanged lines keep their endings; new ones take that of the line they replace or follow."""
    if _is_cr_only(raw):
        return text.replace("\n", "\r")
    crlf = raw.count("\r\n")
    if crlf == 0:
        return text
    if crlf == raw.count("\n"):
        return text.replace("\n", "\r\n")
    lines, wanted = split_lines(raw), split_lines(text)
    ended = [line for line in lines if line.endswith("\n")]
    for hunk in reversed(hunks([to_lf(line) for line in lines], wanted)):
        neighbour = hunk.start if hunk.end > hunk.start else max(hunk.start - 1, 0)
        ending = "\r\n" if ended[min(neighbour, len(ended) - 1)].endswith("\r\n") else "\n"
        lines[hunk.start : hunk.end] = [line.replace("\n", ending) for line in hunk.lines]
    return "".join(lines)
