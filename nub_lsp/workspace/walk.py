"""The files below a folder, as git sees them: ignored ones left out, hidden ones included."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

NEVER_ENTERED = (".git", ".hg", ".svn", ".jj")


def walk(folder: Path) -> Iterator[Path]:
    """Regular files and links to them."""
    return filter(os.path.isfile, entries_below(folder))


def entries_below(folder: Path) -> Iterator[Path]:
    """Folders too; links to folders are not followed."""
    import rignore

    entries = rignore.walk(
        folder,
        ignore_hidden=False,
        require_git=False,
        overrides=[f"!{name}" for name in NEVER_ENTERED],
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
