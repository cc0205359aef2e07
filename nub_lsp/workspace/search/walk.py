"""Lists the files below a folder as git sees them: without ignored ones, with hidden ones."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from nub_lsp.core.errors import ToolError
from nub_lsp.workspace.names import folded
from nub_lsp.workspace.search.ignore_files import SEARCH_ONLY, SizeGuard

NEVER_ENTERED = (".git", ".hg", ".svn", ".jj")
_SEARCH_RULES = (SEARCH_ONLY,)  # so that a search finds the same without ripgrep
# The last part of a glob, if rignore and wcmatch read it alike and it is more than stars.
_PLAIN_NAME = re.compile(r"\*?(?:(?:[\w.-]|\{\w+(?:,\w+)+\})\*?)+", re.ASCII)
_REFUSAL = re.compile(
    r"(.*?): (?:IO error for operation on .*: )?"
    r"(?:Permission denied|Access is denied|The process cannot access).*"
)


class Unreadable:
    """Collects what a search could not look into."""

    def __init__(self) -> None:
        self.refused: set[str] = set()  # for lack of permission
        self.too_large: set[str] = set()
        self.has_undecodable_name = False

    def note(self, message: str) -> None:
        """Take note of an error message from rignore or ripgrep."""
        if refusal := _REFUSAL.fullmatch(message):
            self.refused.add(refusal[1])
        elif message == "Invalid path":
            self.has_undecodable_name = True


class NarrowWalk:
    """A walk that is quick on a large tree, as it passes over the names that a glob rules out.

    rignore skips the ignore rules for the names that do match, so each has to be confirmed.
    """

    def __init__(self, folder: Path, glob: str) -> None:
        name = "" if glob.startswith("!") else glob.rpartition("/")[2]
        self._name = name if _PLAIN_NAME.fullmatch(name) else ""
        self._folder = folder
        self._in_repository = is_in_repository(folder)
        self._listings: dict[str, set[str]] = {}
        self._entered = {str(folder): True}

    def candidates(self, unreadable: Unreadable) -> Iterator[str]:
        entries = entries_below(
            self._folder, self._name, rules=_SEARCH_RULES, unreadable=unreadable
        )
        return map(str, entries)

    def confirms(self, path: str) -> bool:
        """Tell whether a candidate is a file that the ignore rules leave in."""
        return (path == str(self._folder) or self._is_reached(path)) and os.path.isfile(path)

    def _is_reached(self, path: str) -> bool:
        parent, name = os.path.split(path)
        if parent not in self._entered:
            self._entered[parent] = self._is_reached(parent) and not os.path.islink(parent)
        if not self._entered[parent]:
            return False
        if not (self._name and glob_matcher(self._name)(name)):
            return True  # the walk applied the ignore rules to this one
        if parent not in self._listings:
            listing = entries_below(
                Path(parent), depth=1, rules=_SEARCH_RULES, in_repository=self._in_repository
            )
            self._listings[parent] = set(map(str, listing))
        return path in self._listings[parent]


def is_in_repository(folder: Path) -> bool:
    """Tell whether git's ignore files should stop at the top of each repository, as git's do.

    rignore and ripgrep stop there only when told to require git. They then read no `.gitignore`
    outside a repository, so a plain folder must not ask for it.
    """
    return any(os.path.exists(each / ".git") for each in (folder, *folder.parents))


def entries_below(
    folder: Path,
    name: str = "",
    depth: int | None = None,
    rules: Sequence[str] = (),
    in_repository: bool | None = None,
    unreadable: Unreadable | None = None,
) -> Iterator[Path]:
    """List files and folders, without following links to folders.

    With `name`, a glob, only such files are listed. `rules` names more ignore files. A walk that
    is made in parts passes `in_repository` as it is for its top, so that the parts agree.
    Raises HugeIgnoreFile.
    """
    import rignore

    guard = SizeGuard(folder)
    overrides = [name] if name else []
    overrides += [f"!{each}" for each in NEVER_ENTERED]
    entries = rignore.walk(
        folder,
        ignore_hidden=False,
        require_git=is_in_repository(folder) if in_repository is None else in_repository,
        additional_ignore_paths=list(rules),
        overrides=overrides,
        max_depth=depth,
    )
    while True:
        try:
            path = next(entries)
        except StopIteration:
            return
        except (OSError, ValueError) as error:  # an unreadable folder, or a name that is not UTF-8
            if unreadable is not None:
                unreadable.note(str(error))
            continue
        if path is not None:
            if depth != 1 or path == folder:
                guard.before_entering(str(path))
            yield path


def folders_below(folder: Path) -> Iterator[Path]:
    """List the folders that a search enters."""
    return entries_below(folder, name=NEVER_ENTERED[0], rules=_SEARCH_RULES)  # no file matches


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
