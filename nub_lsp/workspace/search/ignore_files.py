"""Reads one ignore file as git does, and tells which entries of a folder it names."""

import contextlib
import os
import stat
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from nub_lsp.core.errors import ToolError
from nub_lsp.platform.paths import openable, with_slashes
from nub_lsp.workspace.search.git_facts import as_git_compares
from nub_lsp.workspace.search.wildcards import SPECIAL, Wildcard, in_lower_case

MAX_BYTES = 2**20
MAX_WILDCARDS = 20_000
MAX_BRACE_CHOICES = 100  # in one line
_wildcard = lru_cache(maxsize=2048)(Wildcard)  # each walk reads the files again


class HugeIgnoreFile(ToolError):
    """A walk was refused, since such a file would use up the memory or the time."""


class _Rule(NamedTuple):
    """Of the rules that match, the greatest holds, as it is on the last line."""

    line: int
    ignores: bool  # or else takes back, with `!`
    is_for_folders: bool


_RulesByName = dict[str, list[_Rule]]


class IgnoreFile:
    """Rules without a wildcard are looked up, since a generated file can have thousands."""

    def __init__(self, lines: Sequence[str], base: str, ignores_case: bool = False) -> None:
        """`base` is the folder from which the patterns with a slash start."""
        self.is_empty = not lines
        self._lines = lines
        self._base_length = len(os.path.join(base, ""))
        self._ignores_case = ignores_case
        self._names_anywhere: _RulesByName = {}
        self._names_by_folder: dict[str, _RulesByName] = {}
        self._wildcards: list[tuple[Wildcard, _Rule]] = []
        for number, line in enumerate(lines):
            rule = _Rule(number, not line.startswith("!"), line.endswith("/"))
            self._add(line.removeprefix("!").removesuffix("/"), rule)

    def verdicts(self, folder: str, names: Sequence[str], are_folders: bool) -> dict[str, bool]:
        """Tell, for each of these entries that a rule names, whether it is ignored."""
        prefix = self._as_matched(with_slashes(os.path.join(folder, "")[self._base_length :]))
        listing = self._as_matched("/".join(names))
        last: dict[str, _Rule] = {}
        for name, rule in self._matches(prefix, listing):
            if are_folders or not rule.is_for_folders:
                last[name] = max(rule, last.get(name, rule))
        if not last:
            return {}
        spellings = zip(names, listing.split("/"), strict=True)
        return {name: last[matched].ignores for name, matched in spellings if matched in last}

    def hides_whole(self, folder: Path) -> bool:
        """Tell whether a folder is ignored, and each thing in it by a bare `*` as well."""
        if len(os.path.join(folder, "")) == self._base_length:  # its own, as tools put in `.venv`
            return set(self._lines) == {"*"}
        verdicts = self.verdicts(str(folder.parent), [folder.name], are_folders=True)
        return "*" in self._lines and any(verdicts.values())

    def _matches(self, prefix: str, listing: str) -> Iterator[tuple[str, _Rule]]:
        names = set(listing.split("/"))
        for table in (self._names_anywhere, self._names_by_folder.get(prefix, {})):
            for name in table.keys() & names:
                yield from ((name, rule) for rule in table[name])
        for wildcard, rule in self._wildcards:
            if wildcard.needle in listing:  # which spares most patterns from being compiled
                yield from ((name, rule) for name in wildcard.matching(prefix, listing))

    def _add(self, pattern: str, rule: _Rule) -> None:
        is_anchored = "/" in pattern
        pattern = pattern.removeprefix("/")
        if SPECIAL.search(pattern):
            with contextlib.suppress(ValueError):
                whole = pattern if is_anchored else f"**/{pattern}"
                self._wildcards.append((_wildcard(whole, self._ignores_case), rule))
            return
        if self._ignores_case:
            pattern = in_lower_case(pattern)
        folder, slash, name = pattern.rpartition("/")
        table = self._names_anywhere
        if is_anchored:
            table = self._names_by_folder.setdefault(folder + slash, {})
        table.setdefault(name, []).append(rule)

    def _as_matched(self, text: str) -> str:
        return as_git_compares(text, self._ignores_case).decode("latin-1")


def rules_in(path: Path, expands_braces: bool = False) -> list[str]:
    """Return a file's rules, with one character for each byte. Raises HugeIgnoreFile."""
    rules: list[str] = []
    size = wildcards = 0
    for line in _contents(path).removeprefix(b"\xef\xbb\xbf").decode("latin-1").split("\n"):
        line = _without_final_spaces(line.removesuffix("\r").partition("\0")[0])
        if not line or line.startswith("#"):
            continue
        for rule in _choices(line) if expands_braces and "{" in line else [line]:
            rules.append(rule)
            size += len(rule)
            wildcards += len(SPECIAL.findall(rule))
        if size > MAX_BYTES:
            raise _too_large(path)
        if wildcards > MAX_WILDCARDS:
            raise HugeIgnoreFile(f"{path} has over {MAX_WILDCARDS:,} wildcards; shorten it")
    return rules


def _contents(path: Path) -> bytes:
    try:
        status = openable(path).stat()
        if not stat.S_ISREG(status.st_mode):  # a pipe or a device may never end
            return b""
        if status.st_size > MAX_BYTES:
            raise _too_large(path)
        with openable(path).open("rb") as file:
            return file.read(status.st_size)
    except OSError:
        return b""


def _without_final_spaces(line: str) -> str:
    bare = line.rstrip(" ")
    backslashes = len(bare) - len(bare.rstrip("\\"))
    return line[: len(bare) + 1] if backslashes % 2 else bare  # an escaped one stays


def _choices(line: str) -> list[str]:
    import bracex

    try:
        return bracex.expand(line, keep_escapes=True, limit=MAX_BRACE_CHOICES)
    except (bracex.ExpansionLimitException, RecursionError):
        return [line]


def _too_large(path: Path) -> HugeIgnoreFile:
    return HugeIgnoreFile(f"{path} is over {MAX_BYTES >> 20} MiB; shorten it")
