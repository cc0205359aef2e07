"""Names on a disk that ignores case and Unicode form, as is usual on macOS and Windows."""

import os
import sys
import unicodedata
from functools import lru_cache
from pathlib import Path


def caseless(name: str) -> str:
    """Return a form that all spellings of a name share."""
    return unicodedata.normalize("NFD", name).casefold()


def as_git_spells(name: str) -> str:
    """Return a name in the Unicode form that git sees. On macOS it composes the names it finds."""
    return unicodedata.normalize("NFC", name) if sys.platform == "darwin" else name


def is_same_name(one: Path, other: Path) -> bool:
    """Tell whether the disk takes two paths for the same, even if no file is there yet."""
    if one == other:  # on Windows, pathlib itself ignores case
        return True
    if sys.platform == "win32" or caseless(str(one)) != caseless(str(other)):
        return False
    if not (os.path.lexists(one) or os.path.lexists(other)):
        # The nearest folder that has letters in its name shows whether this disk ignores case.
        for folder in filter(os.path.lexists, one.parents):
            if folder.name != folder.name.swapcase():
                return is_same_name(folder, folder.with_name(folder.name.swapcase()))
    return as_listed(str(one)) == as_listed(str(other))


def is_spelt_otherwise(path: Path) -> bool:
    """Tell whether the disk lists this path under a name that pathlib takes for another."""
    return sys.platform != "win32" and as_listed(str(path)) != str(path)


def respell(old: Path, new: Path) -> None:
    """Give a file, and the folders above it, another spelling of the same name."""
    for old_part, new_part in zip((old, *old.parents), (new, *new.parents), strict=True):
        if old_part.name != new_part.name:
            _change_case(old_part, new_part.name)


def _change_case(path: Path, name: str) -> None:
    os.rename(path, path.with_name(name))
    if name not in os.listdir(path.parent):  # some disks take it for no change
        path.rename(path.with_name(f"{name}.nub-passing")).rename(path.with_name(name))


def as_listed(path: str) -> str:
    """Spell each part of an absolute POSIX path as its folder lists it. `realpath` does not."""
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
        alike = listing.get(caseless(name), [])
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
        names.setdefault(caseless(name), []).append(name)
    return names
