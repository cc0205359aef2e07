"""Works with a text's lines without splitting all of it, which costs 60 bytes for each line."""

import re
import sys
from bisect import bisect_left
from collections.abc import Iterator

_LINE = re.compile(r".+\n?|\n")
_BLOCK = 1024  # characters for each entry of an index
_COUNTED_AT_ONCE = 2**16  # characters


def split_lines(text: str) -> list[str]:
    """Return the lines with their endings. Unlike `str.splitlines`, this splits only at LF."""
    return _LINE.findall(text)


def each_line(text: str, start: int = 0, end: int = sys.maxsize) -> Iterator[str]:
    """Yield the lines between two offsets, with their endings."""
    return (found[0] for found in _LINE.finditer(text, start, end))


def count_breaks(text: str, start: int = 0, end: int = sys.maxsize) -> int:
    """Count the LFs between two offsets. In a long line, `find` is far quicker than `count`."""
    breaks = 0
    while (found := text.find("\n", start, end)) >= 0:
        start = min(found + _COUNTED_AT_ONCE, end)
        breaks += text.count("\n", found, start)
    return breaks


def count_lines(text: str, start: int = 0, end: int = sys.maxsize) -> int:
    """Count the lines between two offsets. The last one need not have an ending."""
    breaks = count_breaks(text, start, end)
    is_open_ended = start < min(end, len(text)) and not text.endswith("\n", start, end)
    return breaks + 1 if is_open_ended else breaks


def lacks_final_newline(text: str) -> bool:
    return bool(text) and not text.endswith("\n")


def terminated(text: str) -> str:
    """Return the text with a newline at its end, unless it is empty."""
    return text + "\n" if lacks_final_newline(text) else text


class Lines:
    """Finds a text's lines by their numbers, which start at 0."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._starts: list[int] = []  # of the blocks; what lies between them has no line break
        self._breaks_before = [0]
        end = 0
        while (start := text.find("\n", end)) >= 0:
            end = start + _BLOCK
            self._starts.append(start)
            self._breaks_before.append(self._breaks_before[-1] + text.count("\n", start, end))

    def __len__(self) -> int:
        breaks = self._breaks_before[-1]
        return breaks + 1 if lacks_final_newline(self.text) else breaks

    def offset(self, line: int) -> int:
        """Return where a line starts. Past the last line, that is the end of the text."""
        if line <= 0:
            return 0
        if line > self._breaks_before[-1]:
            return len(self.text)
        index = bisect_left(self._breaks_before, line) - 1
        start = self._starts[index]
        block = self.text[start : start + _BLOCK]
        rest = block.split("\n", line - self._breaks_before[index])[-1]
        return start + len(block) - len(rest)

    def between(self, start: int, end: int) -> str:
        """Return the lines `start:end` as one string."""
        return self.text[self.offset(start) : self.offset(end)]
