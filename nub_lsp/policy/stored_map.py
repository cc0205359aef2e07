"""Finds what the stored repository map tells of files that were denied after it was written."""

from collections.abc import Callable
from pathlib import Path

from nub_lsp.core.textfile import read_text

FILE = ".nub/REPOMAP.md"
SYMBOL_CACHE = ".nub/cache/symbols.json"


def denied_lines(root: Path, allowed: Callable[[str], bool]) -> list[str]:
    """Return the map's lines about files that are not allowed."""
    denied = []
    for line in (read_text(root / FILE) or "").split("\n"):
        entry = line.removeprefix("- ")
        name = entry.rpartition(": ")[0] or entry
        if line != entry and not allowed(str(root / name)):
            denied.append(line)
    return denied
