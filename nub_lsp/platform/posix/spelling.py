"""Finds how a path is spelt on a disk that ignores case, as macOS's usual one does.

`realpath` keeps the caller's spelling there, so one file would have many names.
"""

import os
import unicodedata
from functools import lru_cache


def as_listed(path: str) -> str:
    """Respell each part of an absolute path without links as its folder lists it."""
    folder = "/"  # joined by hand, as `os.path.join` would take most of the time
    for name in filter(None, path.split("/")):
        if _has_other_spellings(folder, name):
            name = _listed_name(folder, name)
        folder += f"{name}/"
    return folder[:-1] or "/"


def _has_other_spellings(folder: str, name: str) -> bool:
    """Tell, by one look, whether the disk also answers to this name in another form."""
    other = name.swapcase()
    if other == name:
        other = unicodedata.normalize("NFD", name)
    if other == name:
        other = unicodedata.normalize("NFC", name)
    return other != name and os.path.lexists(folder + other)


def _listed_name(folder: str, name: str) -> str:
    try:
        status = os.lstat(os.path.join(folder, name))
        listing = _listing(folder, os.lstat(folder).st_ctime_ns)
        alike = listing.get(_folded(name), [])
        if name not in alike:
            for each in alike:
                if os.path.samestat(status, os.lstat(os.path.join(folder, each))):
                    return each
    except OSError:
        return name
    return name


@lru_cache(maxsize=256)
def _listing(folder: str, _changed_ns: int) -> dict[str, list[str]]:
    """Return a folder's names by their folded form. The time makes a changed folder a new key."""
    names: dict[str, list[str]] = {}
    for name in os.listdir(folder):
        names.setdefault(_folded(name), []).append(name)
    return names


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
