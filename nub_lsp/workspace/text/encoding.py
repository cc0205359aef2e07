"""Converts between a file's bytes and the text that the model sees, which has LF and no BOM."""

import codecs
import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from nub_lsp.core.errors import ToolError
from nub_lsp.workspace.text import legacy
from nub_lsp.workspace.text.diff import changed_lines
from nub_lsp.workspace.text.lines import Lines

_ENCODED_AT_ONCE = 2**16  # characters
# UTF-32 comes first, as its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


class Decoded(NamedTuple):
    """A file's text, with all that is needed to write it back the way it was."""

    raw: str  # with its own line endings
    encoding: str = "utf-8"
    mark: bytes = b""  # the byte order mark
    is_lossless: bool = True  # some encodings have two spellings for one character

    @property
    def is_legacy(self) -> bool:
        return not self.encoding.startswith("utf")

    @property
    def note(self) -> str:
        """A line for the end of a tool's result that names a guessed encoding, or else nothing."""
        if not self.is_legacy:
            return ""
        return f"\n[the file is not UTF-8; its encoding was taken to be {self.encoding}]"

    @property
    def text(self) -> str:
        return self.raw.replace("\r", "\n") if _is_cr_only(self.raw) else to_lf(self.raw)

    @property
    def form(self) -> "Decoded":
        """A stand-in that encodes the same. It holds the text only if the line endings differ."""
        return self._replace(raw=_only_ending(self.raw) or self.raw)

    def bytes_of(self, raw_pieces: Iterable[str]) -> bytes:
        """Return the bytes of a text that has its line endings already."""
        data = io.BytesIO()
        data.write(self.mark)
        data.writelines(codecs.iterencode(raw_pieces, self.encoding, _errors(self.encoding)))
        return data.getvalue()

    def encode(self, *pieces: str, is_guess: bool = True) -> bytes:
        """Return the bytes of this file once it reads as these pieces, or refuse if unsafe."""
        try:
            data = self.bytes_of(_pieces_with_endings_of(self.raw, pieces))
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            converting = ", or ask the user to convert it to UTF-8" if self.is_legacy else ""
            raise ToolError(
                f"the file was read as {self.encoding}, which cannot hold {character!r} "
                f"(U+{ord(character):04X}), so nothing was changed; write an escape instead"
                + converting
            ) from None
        if self.is_legacy:
            raw = with_endings_of(self.raw, "".join(pieces))
            if not self.is_lossless or not _reads_as(data, self.encoding, raw):
                raise ToolError(
                    f"the file seems to be {self.encoding}, in which this edit would alter other "
                    "characters, so nothing was changed; ask the user to convert it to UTF-8"
                )
            if is_guess:
                legacy.remember(data, self.encoding)
        return data


def _reads_as(data: bytes, encoding: str, raw: str) -> bool:
    try:
        return data.decode(encoding, "surrogateescape") == raw
    except UnicodeDecodeError:  # stray bytes below 128, as in ISO 2022, cannot be kept
        return False


def _errors(encoding: str) -> str:
    """Choose the error handler that keeps stray bytes, which UTF-16 and UTF-32 cannot do."""
    return "strict" if encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"


def to_lf(text: str) -> str:
    return text.replace("\r\n", "\n") if "\r" in text else text  # the test is far quicker


def mixes_endings(text: str) -> bool:
    """Tell whether some lines end in CRLF, and others in LF."""
    return 0 < text.count("\r\n") < text.count("\n")


def _is_cr_only(text: str) -> bool:
    return "\n" not in text and "\r" in text


def decode(data: bytes) -> Decoded | None:
    """Decode a file's bytes. Return None for a binary file."""
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            try:
                return Decoded(
                    data[len(mark) :].decode(encoding, _errors(encoding)), encoding, mark
                )
            except UnicodeDecodeError:
                return None
    if b"\0" in data:
        return None
    if encoding_with_escapes := legacy.iso_2022_encoding_of(data):
        return decode_as(data, encoding_with_escapes)
    try:
        return Decoded(data.decode())
    except UnicodeDecodeError:
        pass
    return decode_as(data, legacy.encoding_of(data))


def decode_as(data: bytes, encoding: str) -> Decoded:
    """Decode a file that has no BOM in an encoding that is already chosen."""
    raw = data.decode(encoding, "surrogateescape")
    return Decoded(raw, encoding, is_lossless=raw.encode(encoding, "surrogateescape") == data)


def with_endings_of(raw: str, text: str) -> str:
    """Give `text` the line endings of `raw`, the file that it replaces.

    Where they are mixed, an unchanged line keeps its ending, and a new line takes that of the
    line which it replaces or follows.
    """
    ending = _only_ending(raw)
    return text.replace("\n", ending) if ending else _with_mixed_endings(raw, text)


def _pieces_with_endings_of(raw: str, pieces: Sequence[str]) -> Iterator[str]:
    """Do the same a piece at a time, which spares a copy of a large text."""
    if ending := _only_ending(raw):
        for piece in pieces:
            for start in range(0, len(piece), _ENCODED_AT_ONCE):
                yield piece[start : start + _ENCODED_AT_ONCE].replace("\n", ending)
    else:
        yield _with_mixed_endings(raw, "".join(pieces))


def _only_ending(raw: str) -> str | None:
    """Return the ending that all of a text's lines have, or None if they differ."""
    if "\r" not in raw:
        return "\n"
    if _is_cr_only(raw):
        return "\r"
    crlf = raw.count("\r\n")
    if crlf == 0:
        return "\n"
    return "\r\n" if crlf == raw.count("\n") else None


def _with_mixed_endings(raw: str, text: str) -> str:
    lines = Lines(raw)
    last_ended = raw.count("\n") - 1  # the last line that has an ending
    pieces = []
    done = 0
    for change in changed_lines(to_lf(raw), text, most=sys.maxsize):
        neighbour = change.start if change.end > change.start else max(change.start - 1, 0)
        next_start = lines.offset(min(neighbour, last_ended) + 1)
        ending = "\r\n" if raw.endswith("\r\n", 0, next_start) else "\n"
        pieces += [lines.between(done, change.start), change.text.replace("\n", ending)]
        done = change.end
    return "".join([*pieces, lines.between(done, len(lines))])
