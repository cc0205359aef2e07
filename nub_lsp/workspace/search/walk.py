"""Lists the files below a folder as git sees them: without ignored ones, with hidden ones."""

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from nub_lsp.core.errors import ToolError
from nub_lsp.platform.paths import is_junction, openable
from nub_lsp.workspace.git import NEVER_ENTERED
from nub_lsp.workspace.names import folded
from nub_lsp.workspace.search.ignoring import USUAL_RULES, Ignoring

_PLAIN_NAME = re.compile(r"\*?(?:(?:[\w.-]|\{\w+(?:,\w+)+\})\*?)+", re.ASCII)
_UNDECODABLE = re.compile(r"[\ud800-\udfff]")


class Unreadable:
    """Collects what a walk or a search could not look into."""

    def __init__(self) -> None:
        self.refused: set[str] = set()  # as a rule, for lack of permission
        self.too_large: set[str] = set()
        self.has_undecodable_name = False


class Listing(NamedTuple):
    """The names in one folder."""

    prefix: str  # its path, with a final separator
    files: list[str]  # and links
    folders: list[str]
    left_out: list[str]


def listings_below(
    top: Path,
    unreadable: Unreadable,
    kinds: Sequence[str] = USUAL_RULES,
    glob: str = "",
    most_tracked: float = math.inf,
) -> Iterator[Listing]:
    """List each folder that is not ignored, following no link. Raises HugeIgnoreFile.

    `kinds` names the ignore files besides git's. A `glob` lets it pass over most other files.
    An ignored folder is entered for its tracked files, unless they are over `most_tracked`.
    """
    is_wanted = _name_filter(glob)
    waiting = [(str(top), Ignoring.above(top, kinds))]
    while waiting:
        folder, inherited = waiting.pop()
        try:
            files, folders = _files_and_folders(folder)
        except OSError as error:
            if not isinstance(error, (FileNotFoundError, NotADirectoryError)):
                unreadable.refused.add(folder)
            continue
        names = {*files, *folders}
        rules = inherited.inside(folder, names)
        if folder == str(top):
            rules = rules.entered_by_name(top)
        if is_wanted:
            files = list(filter(is_wanted, files))
        ignored = rules.ignored(folder, files, False) | rules.ignored(folder, folders, True)
        left_out = {name for name, tracked in ignored.items() if not 0 < tracked <= most_tracked}
        left_out |= names.intersection(NEVER_ENTERED)
        if undecodable := _undecodable(files + folders) - left_out:
            unreadable.has_undecodable_name = True
            left_out |= undecodable
        if left_out:
            files = [name for name in files if name not in left_out]
            folders = [name for name in folders if name not in left_out]
        prefix = os.path.join(folder, "")
        yield Listing(prefix, files, folders, list(left_out))
        for name in folders:
            waiting.append((prefix + name, rules._replace(is_ignored_by_git=name in ignored)))


def files_in(listings: Iterable[Listing]) -> Iterator[str]:
    return (listing.prefix + name for listing in listings for name in listing.files)


def entries_below(top: Path) -> Iterator[str]:
    """List the paths of the files, links and folders that are not ignored."""
    for listing in listings_below(top, Unreadable()):
        yield from (listing.prefix + name for name in listing.files + listing.folders)


def _files_and_folders(folder: str) -> tuple[list[str], list[str]]:
    files, folders = [], []
    path = openable(Path(folder))
    with os.scandir(path) as entries:
        if not os.access(path, os.X_OK):  # it can be listed, but nothing in it can be opened
            raise PermissionError(folder)
        for entry in entries:
            if entry.is_dir(follow_symlinks=False) and not is_junction(entry):
                folders.append(entry.name)
            else:
                files.append(entry.name)
    return files, folders


def _undecodable(names: list[str]) -> set[str]:
    return set() if "".join(names).isascii() else set(filter(_UNDECODABLE.search, names))


def _name_filter(pattern: str) -> Callable[[str], object] | None:
    """Return a quick test that rules out most names which a glob does not match, if it has one."""
    name = pattern.rpartition("/")[2]
    if pattern.startswith("!") or not _PLAIN_NAME.fullmatch(name):
        return None
    from wcmatch import fnmatch

    glob_matcher(pattern)  # which refuses too many braces
    expressions, _ = fnmatch.translate(name, flags=fnmatch.BRACE | fnmatch.DOTMATCH)
    return re.compile("|".join(expressions)).match


@lru_cache(maxsize=8)
def glob_matcher(pattern: str) -> Callable[[str], bool]:
    """Return a test for paths relative to the searched folder.

    A pattern without a slash matches at any depth.
    """
    from wcmatch import glob

    pattern = folded(pattern)
    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.MATCHBASE | glob.NEGATE
    if pattern.startswith("./"):
        pattern = pattern.removeprefix("./")
        flags &= ~glob.MATCHBASE
    # Brackets are as often part of a name, as in app/[id]/page.tsx.
    readings = {pattern, pattern.replace("[", r"\[")}
    try:
        matcher = glob.compile(list(readings), flags=flags | glob.NEGATEALL)
    except Exception as error:  # wcmatch has no public name for its error about too many braces
        raise ToolError(f"the glob cannot be used ({error}); simplify it") from None
    return lambda name: matcher.match(folded(name))
