"""A buffer's text as a list of lines. All arithmetic of positions and encodings is here."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from lsprotocol import types

from nub_lsp.lsp.standard import Position, Range

_AFTER_BREAK = re.compile(r"(?<=\n)|(?<=\r)(?!\n)")
_CODE_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}

Undo = tuple[slice, list[str]]


class Text:
    def __init__(self, string: str, encoding: str) -> None:
        self.encoding = encoding
        self.lines = _AFTER_BREAK.split(string)  # the last has no line break, and may be empty
        self._string: str | None = string

    def __str__(self) -> str:
        if self._string is None:
            self._string = "".join(self.lines)
        return self._string

    def replace(self, span: Range, new: str) -> Undo:
        """Costs as much as the lines it touches."""
        (first, start), (last, end) = sorted((self._locate(span.start), self._locate(span.end)))
        changed = self.lines[first][:start] + new + self.lines[last][end:]
        if first > 0 and changed.startswith("\n"):  # it may complete a CR that stood alone
            first -= 1
            changed = self.lines[first] + changed
        lines = _AFTER_BREAK.split(changed)
        lines = lines if last == len(self.lines) - 1 else lines[:-1]
        undo = slice(first, first + len(lines)), self.lines[first : last + 1]
        self.lines[first : last + 1] = lines
        self._string = None
        return undo

    def earlier(self, steps: Iterable[Sequence[Undo]]) -> Iterator[str]:
        """The text before each step, given the latest first."""
        lines = self.lines.copy()
        for step in steps:
            for place, old in reversed(step):
                lines[place] = old
            yield "".join(lines)

    def ranges(self, spans: Iterable[tuple[int, int]]) -> list[Range]:
        """From offsets into the whole string."""
        starts = [0, *accumulate(map(len, self.lines[:-1]))]

        def position(offset: int) -> Position:
            line = bisect_right(starts, offset) - 1
            before = self.lines[line][: offset - starts[line]]
            return Position(line=line, character=self.width(before))

        return [Range(start=position(start), end=position(end)) for start, end in spans]

    def first_and_last(self, line: int, count: int) -> tuple[int, int]:
        """Of at least one line, and within the text."""
        end = len(self.lines) - 1 - (len(self.lines) > 1 and not self.lines[-1])
        return min(line, end), min(line + max(count, 1) - 1, end)

    def span(self, line: int, count: int) -> types.Range:
        """Whole lines without their last break."""
        first, last = self.first_and_last(line, count)
        width = self.width(self.lines[last].rstrip("\r\n"))
        return types.Range(types.Position(first, 0), types.Position(last, width))

    def width(self, string: str) -> int:
        codec, size = _CODE_UNITS[self.encoding]
        return len(string.encode(codec, "replace")) // size  # a stray byte is one unit

    def _locate(self, position: Position) -> tuple[int, int]:
        """A line's index, and an index into it. Past the end means at the end."""
        if position.line >= len(self.lines):
            return len(self.lines) - 1, len(self.lines[-1])
        line = self.lines[position.line].rstrip("\r\n")
        if line.isascii():
            return position.line, min(position.character, len(line))
        widths = range(1, min(len(line), position.character) + 1)
        return position.line, bisect_right(
            widths, position.character, key=lambda count: self.width(line[:count])
        )
