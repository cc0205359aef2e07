"""Handles the ignore files that rignore and ripgrep cannot: huge ones, and those not in UTF-8."""

import os
import stat
from pathlib import Path
from typing import TYPE_CHECKING

from nub_lsp.core.errors import ToolError
from nub_lsp.platform.places import git_config_folder

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# rignore takes up to 130 bytes of memory for each byte of a rule, and 6,000 for each wildcard.
MAX_BYTES = 2**20
MAX_WILDCARDS = 20_000
NAMES = (".gitignore", ".ignore", ".git/info/exclude")
SEARCH_ONLY = ".rgignore"
_LINKS_WITHOUT_SUBFOLDERS = 2  # a folder's name and its own `.`; each subfolder's `..` adds one


class HugeIgnoreFile(ToolError):
    """A walk was refused, since rignore reads such a file whole and ends nub if memory runs out."""


class SizeGuard:
    """Keeps one folder ahead of a walk, to refuse a huge ignore file before rignore opens it.

    rignore opens those of every subfolder that it meets, even of one that is ignored.
    """

    def __init__(self, top: Path) -> None:
        self._not_entered = {str(top)}
        _refuse_if_huge(str(git_config_folder() / "ignore"))
        for folder in (top, *top.parents):
            _refuse_huge_files_in(str(folder))

    def before_entering(self, path: str) -> None:
        """Check the subfolders of a path that the walk has yielded, if it is a folder."""
        if path not in self._not_entered:
            return
        self._not_entered.remove(path)
        for folder in _subfolders(path):
            _refuse_huge_files_in(folder)
            self._not_entered.add(folder)


def _subfolders(folder: str) -> list[str]:
    try:
        if os.stat(folder).st_nlink == _LINKS_WITHOUT_SUBFOLDERS:  # which spares most listings
            return []
        with os.scandir(folder) as entries:
            return [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []


def _refuse_huge_files_in(folder: str) -> None:
    for name in (*NAMES, SEARCH_ONLY):
        _refuse_if_huge(os.path.join(folder, name))


def _refuse_if_huge(path: str) -> None:
    try:
        status = os.stat(path)
    except OSError:
        return
    is_stream = stat.S_ISCHR(status.st_mode) or stat.S_ISFIFO(status.st_mode)
    is_endless = is_stream and os.path.realpath(path) != os.devnull
    if is_endless or status.st_size > MAX_BYTES:
        raise HugeIgnoreFile(f"{Path(path)} is over {MAX_BYTES >> 20} MiB; shorten it")
    if status.st_size > MAX_WILDCARDS and _count_wildcards(path) > MAX_WILDCARDS:
        raise HugeIgnoreFile(f"{Path(path)} has over {MAX_WILDCARDS:,} wildcards; shorten it")


def _count_wildcards(path: str) -> int:
    try:
        rules = Path(path).read_bytes()
    except OSError:
        return 0
    return sum(map(rules.count, b"*?[{"))


class UnreadRules:
    """Applies the rules that follow a line which is not UTF-8. Git reads on, and rignore stops."""

    def __init__(self, top: Path) -> None:
        self._top = str(top)
        self._in_force: dict[str, list[tuple[str, GitIgnoreSpec]]] = {}

    def ignores(self, path: str) -> bool:
        for folder, rules in self._rules_in(os.path.dirname(path)):
            verdict = rules.check_file(os.path.relpath(path, folder)).include
            if verdict is not None:
                # A folder that is searched by name is searched even if it is ignored.
                return verdict and not self._covers_top(folder, rules)
        return False

    def _covers_top(self, folder: str, rules: "GitIgnoreSpec") -> bool:
        is_above = len(folder) < len(self._top)
        return is_above and rules.match_file(os.path.relpath(self._top, folder) + "/")

    def _rules_in(self, folder: str) -> "list[tuple[str, GitIgnoreSpec]]":
        """Return the rules of this folder and of those above it, the nearest first."""
        if folder not in self._in_force:
            parent = os.path.dirname(folder)
            is_top = parent == folder or os.path.exists(os.path.join(folder, ".git"))
            inherited = [] if is_top else self._rules_in(parent)
            own = _rules_unless_utf8(os.path.join(folder, ".gitignore"))
            self._in_force[folder] = [(folder, own), *inherited] if own else inherited
        return self._in_force[folder]


def _rules_unless_utf8(path: str) -> "GitIgnoreSpec | None":
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES)
        if data.decode(errors="ignore").encode() == data:
            return None
        from pathspec import GitIgnoreSpec

        return GitIgnoreSpec.from_lines(map(os.fsdecode, data.splitlines()))
    except (OSError, ValueError):
        return None
