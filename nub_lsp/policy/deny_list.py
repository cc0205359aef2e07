"""Matches names against the patterns of `deny_paths`, which are written as in .gitignore."""

import os
import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from nub_lsp.platform.paths import with_slashes
from nub_lsp.platform.spelling import caseless
from nub_lsp.policy.backups import originals
from nub_lsp.workspace.names import folded

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


def comparable(name: str) -> str:
    """Return a name with case and Unicode form evened out, for patterns.

    `caseless` would make two letters of `ß`, which `?` and `[ß]` would then no longer match.
    """
    return with_slashes(folded(name)).lower()


class DenyList:
    """One project's patterns. The names given to it are relative, and already `comparable`."""

    def __init__(self, patterns: Sequence[str], folders: Sequence[Path]) -> None:
        self.patterns = patterns
        self._folders = folders

    def covers(self, name: str, is_folder: bool) -> bool:
        """Tell whether a name is denied.

        A backup copy or another spelling follows its original, unless a pattern speaks of it.
        """
        if is_folder:
            name += "/"
        verdict = self._spec.check_file(name).include
        if verdict is None:
            return any(map(self._spec.match_file, _other_names(name)))
        return verdict

    def may_cover(self, name: str) -> bool:
        """Rule out most names quickly. Only `covers` can tell about the rest."""
        return any(self._any_denial.search(f"{each}/") for each in (name, *_other_names(name)))

    @cached_property
    def _spec(self) -> "GitIgnoreSpec":
        return _compiled(tuple(map(self._as_ignore_line, self.patterns)))

    @cached_property
    def _any_denial(self) -> re.Pattern[str]:
        """Join the denying patterns into one expression, leaving out those that lift a denial."""
        denials = [each.regex for each in self._spec.patterns if each.include and each.regex]
        unnamed = [re.sub(r"\(\?P<\w+>", "(?:", regex.pattern) for regex in denials]
        return re.compile("|".join(f"(?:{source})" for source in unnamed))

    def _as_ignore_line(self, pattern: str) -> str:
        """Rewrite `./x`, `~/x` and absolute paths, which .gitignore would never match."""
        pattern = comparable(os.path.expanduser(pattern))
        if pattern.startswith("./"):
            pattern = pattern[1:]
        for folder in (comparable(str(each)) for each in self._folders):
            if pattern.startswith(f"{folder}/"):
                pattern = pattern.removeprefix(folder)
        return pattern


def _other_names(name: str) -> set[str]:
    """Return what a name may be a copy of, and what macOS takes it for, as `fi` for a ligature."""
    if name.isascii():
        return originals(name)
    plain = folded(caseless(name))
    return {plain, *originals(plain), *originals(name)}


@lru_cache(maxsize=32)
def _compiled(lines: tuple[str, ...]) -> "GitIgnoreSpec":
    """Compile the patterns, which are usually the same from turn to turn."""
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(lines)
