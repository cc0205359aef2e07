"""The files below a folder, as git sees them: ignored ones left out, hidden ones included."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

NEVER_ENTERED = (".git", ".hg", ".svn", ".jj")
# The last part of a glob, if rignore and wcmatch read it alike and it is more than stars.
_PLAIN_NAME = re.compile(r"\*?(?:(?:[\w.-]|\{\w+(?:,\w+)+\})\*?)+", re.ASCII)


class NarrowWalk:
    """Quick on a large tree, as rignore passes over the names that a glob rules out.

    For the other names it then skips the ignore rules, so each candidate has to be checked.
    """

    def __init__(self, folder: Path, glob: str) -> None:
        name = "" if glob.startswith("!") else glob.rpartition("/")[2]
        self._name = name if _PLAIN_NAME.fullmatch(name) else ""
        self.candidates = entries_below(folder, self._name)
        self._folder = folder
        self._listings: dict[Path, set[Path]] = {}

    def confirms(self, path: Path) -> bool:
        return (not self._name or self._is_listed(path)) and os.path.isfile(path)

    def _is_listed(self, path: Path) -> bool:
        if path == self._folder:
            return True
        if (parent := path.parent) not in self._listings:
            is_entered = self._is_listed(parent)
            self._listings[parent] = set(entries_below(parent, depth=1)) if is_entered else set()
        return path in self._listings[parent]


def entries_below(folder: Path, name: str = "", depth: int | None = None) -> Iterator[Path]:
    """Folders too; links to folders are not followed."""
    import rignore

    entries = rignore.walk(
        folder,
        ignore_hidden=False,
        require_git=False,
        overrides=[*filter(None, [name]), *(f"!{each}" for each in NEVER_ENTERED)],
        max_depth=depth,
    )
    while True:
        try:
            path = next(entries)
        except StopIteration:
            return
        except (OSError, ValueError):
            continue  # an unreadable folder, or a name that is not UTF-8
        if path is not None:
            yield path


def glob_matcher(pattern: str) -> Callable[[str], bool]:
    """Matches paths relative to the searched folder; a pattern without a slash, at any depth."""
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.MATCHBASE | glob.NEGATE
    if pattern.startswith("./"):
        pattern, flags = pattern[2:], flags & ~glob.MATCHBASE
    # Brackets are as often part of a name, as in app/[id]/page.tsx.
    readings = {pattern, pattern.replace("[", r"\[")}
    return glob.compile(list(readings), flags=flags | glob.NEGATEALL).match
