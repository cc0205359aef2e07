"""Asks git what bears on ignoring besides the ignore files: two settings, and what it tracks."""

import os
import sys
from bisect import bisect_left
from pathlib import Path

from nub_lsp.core.errors import ToolError
from nub_lsp.platform.paths import with_slashes
from nub_lsp.platform.places import git_config_folder
from nub_lsp.platform.spelling import as_git_spells
from nub_lsp.workspace import safe_git
from nub_lsp.workspace.disk import read_file, stamp_of
from nub_lsp.workspace.git import common_folder, git_folder

INDEX_OF_COPY = "info/counted"  # what a private copy has in `.git` in place of an index
_KEYS = r"^(core\.(excludesfile|ignorecase)|include(if\..*)?\.path)$"
_FALSE = ("", "0", "false", "no", "off")


class GitFacts:
    """What holds in one repository, or in a plain folder. Without git, the defaults hold."""

    def __init__(self, top: Path) -> None:
        self.top = top
        self.ignores_case = False
        self.excludes_file = git_config_folder() / "ignore"
        self._records = records = git_folder(top)
        self._is_private_copy = (records / "config").is_file() and not (records / "HEAD").exists()
        shared = common_folder(top)
        self.own_exclusions = Path(os.path.normpath(shared / "info" / "exclude"))
        self._index: tuple[object, list[bytes]] = (None, [])  # its stamp, and its sorted names
        usual = (Path.home() / ".gitconfig", git_config_folder() / "config", shared / "config")
        self._stamps = {path: stamp_of(path) for path in (*usual, records / "config.worktree")}
        self._read_settings()

    def is_current(self) -> bool:
        if git_folder(self.top) != self._records:
            return False
        return all(stamp_of(path) == stamp for path, stamp in self._stamps.items())

    def count_tracked(self, folder: str, names: list[str]) -> list[int]:
        """Tell how many files git tracks at or below each of these entries."""
        stamp = stamp_of(self._records / (INDEX_OF_COPY if self._is_private_copy else "index"))
        if stamp != self._index[0]:
            listing = self._tracked().lower() if self.ignores_case else self._tracked()
            self._index = stamp, sorted(listing.split(b"\0")[:-1])
        prefix = with_slashes(os.path.join(folder, "")[len(os.path.join(self.top, "")) :])
        paths = (as_git_compares(prefix + name, self.ignores_case) for name in names)
        return [_count(self._index[1], path) for path in paths]

    def _tracked(self) -> bytes:
        """Return the names in the index, each ended by a zero byte."""
        if not self._is_private_copy:
            return safe_git.answer(self.top, "ls-files", "-z", "--cached")
        try:
            return read_file(self._records / INDEX_OF_COPY) or b""
        except ToolError:
            return b""

    def _read_settings(self) -> None:
        options = ["-z", "--show-origin", "--get-regexp", _KEYS]
        if self._is_private_copy:
            options.insert(0, f"--file={self._records / 'config'}")
        answer = safe_git.answer(self.top, "config", *options)
        # On Windows, `os.fsdecode` would fail on a configuration in a legacy encoding.
        fields = answer.decode(sys.getfilesystemencoding(), "surrogateescape").split("\0")
        for origin, setting in zip(fields[::2], fields[1::2], strict=False):
            key, has_value, value = setting.partition("\n")
            sources = [self.top / origin.removeprefix("file:")]
            if key == "core.ignorecase":
                self.ignores_case = not has_value or value.lower() not in _FALSE
            elif key == "core.excludesfile":
                self.excludes_file = self.top / os.path.expanduser(value)
            else:
                sources.append(sources[0].parent / os.path.expanduser(value))
            for path in sources:
                self._stamps.setdefault(path, stamp_of(path))


_known: dict[Path, GitFacts] = {}  # as asking git takes a while


def facts_of(top: Path) -> GitFacts:
    if top not in _known or not _known[top].is_current():
        _known[top] = GitFacts(top)
    return _known[top]


def as_git_compares(path: str, ignores_case: bool) -> bytes:
    data = os.fsencode(as_git_spells(path))
    return data.lower() if ignores_case else data


def is_top_of_repository(folder: Path) -> bool:
    """Tell it from a folder with a stray `.git`. That of a private copy has `info`, but no HEAD."""
    records = git_folder(folder)
    return os.path.exists(records / "HEAD") or os.path.exists(records / "info")


def _count(index: list[bytes], name: bytes) -> int:
    itself = bisect_left(index, name + b"\0") - bisect_left(index, name)
    return itself + bisect_left(index, name + b"0") - bisect_left(index, name + b"/")  # 0 follows /
