"""Turns nub's unified diffs into the pairs of texts that clients draw."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_HUNK = re.compile(r"@@ -\d+,(\d+) \+(\d+),(\d+) @@")
_NO_FILE = "/dev/null"


class Hunk(NamedTuple):
    path: Path
    line: int  # in the new text, from 1
    old: str | None  # None for a new file
    new: str


def hunks_of(diff: str, cwd: Path) -> Iterator[Hunk]:
    """Yield each hunk with its context. Names in the diff start from `cwd`."""
    # The note that a line has no line break takes that break away.
    marked = re.sub(r"\n\\ No newline at end of file$", "\0", diff, flags=re.MULTILINE)
    lines = iter(marked.split("\n"))
    old_name = new_name = _NO_FILE
    for line in lines:
        if line.startswith("--- "):
            old_name = line.removeprefix("--- ").removeprefix("a/")
        elif line.startswith("+++ "):
            new_name = line.removeprefix("+++ ").removeprefix("b/")
        elif header := _HUNK.match(line):
            old, new = _sides(lines, int(header[1]), int(header[3]))
            path = cwd / (old_name if new_name == _NO_FILE else new_name)
            yield Hunk(path, max(int(header[2]), 1), None if old_name == _NO_FILE else old, new)


def _sides(lines: Iterator[str], old_count: int, new_count: int) -> tuple[str, str]:
    """Read one hunk by its counts, since a removed line can look like a header."""
    old: list[str] = []
    new: list[str] = []
    while len(old) < old_count or len(new) < new_count:
        line = next(lines, "")
        if not line.startswith((" ", "-", "+")):  # a long diff is cut short
            break
        text = line[1:-1] if line.endswith("\0") else line[1:] + "\n"
        if not line.startswith("+"):
            old.append(text)
        if not line.startswith("-"):
            new.append(text)
    return "".join(old), "".join(new)
