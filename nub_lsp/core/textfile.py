"""Reads the small files that people write for nub, however their editor saved them."""

import codecs
from pathlib import Path

from nub_lsp.core.errors import UsageError


def read_text(path: Path) -> str | None:
    """Without a BOM and with LF endings; None when there is no such file."""
    try:
        if not path.is_file():
            return None
        return as_text(path.read_bytes())
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error


def as_text(data: bytes) -> str:
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")
