"""Reads the small files that people write for nub, however their editor saved them."""

import codecs
from pathlib import Path

from nub_lsp.core.charset import guess_encoding
from nub_lsp.core.errors import UsageError

MAX_BYTES = 4 * 2**20


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str | None:
    """Return the text without a BOM and with LF endings, or None when there is no such file."""
    try:
        if not path.is_file():
            return None
        if path.stat().st_size > max_bytes:
            raise UsageError(f"{path} is over {max_bytes >> 20} MiB; shorten it")
        return as_text(path.read_bytes())
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error


def as_text(data: bytes) -> str:
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line_start = error.object.rfind(b"\n", 0, error.start) + 1
        text = data.decode(guess_encoding(error.object[line_start:]), "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")
