"""Matches file names that look alike, as a model cannot see how a name is spelt on disk."""

import os
import unicodedata
from pathlib import Path

# macOS puts a narrow no-break space before the AM or PM in a screenshot's name.
_PLAIN_SPACES = str.maketrans("\u00a0\u2007\u2009\u202f", "    ")


def folded(name: str) -> str:
    """Return the name in composed form, with plain spaces."""
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", name).translate(_PLAIN_SPACES)


def as_on_disk(path: Path) -> Path:
    """Respell each missing part of a path as the one entry that looks like it, if there is one."""
    has_one_spelling = str(path).isascii() and " " not in str(path)
    if has_one_spelling or os.path.lexists(path):
        return path
    found = Path()
    for part in path.parts:
        found /= part if os.path.lexists(found / part) else _lookalike(found, part)
    return found


def _lookalike(folder: Path, name: str) -> str:
    """Return the folder's only entry that looks like this name, or else the name itself."""
    try:
        alike = [each for each in os.listdir(folder) if folded(each) == folded(name)]
    except OSError:
        return name
    return alike[0] if len(alike) == 1 else name
