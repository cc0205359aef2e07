"""A buffer's text as a list of lines. All arithmetic of positions and encodings is here."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from lsprotocol import types

from nub_lsp.core.ports import CODE_UNITS
from nub_lsp.lsp.rpc.params import Position, Range

_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")

_MEASURED_AT_ONCE = 2**14  # characters


class Undo(NamedTuple):
    """What one change replaced. It holds none of the rest of its lines, which may be long."""

    lines: slice  # as they are after the change
    head: int  # the characters of those lines before the change
    tail: int  # and after it
    removed: str


class Text:
    def __init__(self, string: str, encoding: str) -> None:
        self.encoding = encoding
        self.lines = _split(string)  # the last has no line break, and may be empty
        self._string: str | None = string

    def __str__(self) -> str:
        if self._string is None:
            self._string = "".join(self.lines)
        return self._string

    def replace(self, span: Range, new: str) -> Undo:
        """Replace a range, at the cost of only the lines that it touches."""
        places = [self._locate(span.start)]
        places.append(places[0] if span.end == span.start else self._locate(span.end))
        (first, start), (last, end) = sorted(places)
        head, tail = self.lines[first][:start], self.lines[last][end:]
        touched = "".join(self.lines[first : last + 1])
        removed = touched[start : len(touched) - len(tail)]
        changed = "".join((head, new, tail))
        if first > 0 and changed.startswith("\n"):  # it may complete a CR that stood alone
            first -= 1
            head, changed = self.lines[first], self.lines[first] + changed
        elif first == last and "\n" not in new and "\r" not in new:
            self.lines[first], self._string = changed, None
            return Undo(slice(first, first + 1), len(head), len(tail), removed)
        lines = _split(changed)
        lines = lines if last == len(self.lines) - 1 else lines[:-1]
        self.lines[first : last + 1] = lines
        self._string = None
        return Undo(slice(first, first + len(lines)), len(head), len(tail), removed)

    def earlier(self, steps: Iterable[Sequence[Undo]]) -> Iterator[str]:
        """Yield the text before each of these steps, which come the latest first."""
        lines = self.lines.copy()
        for step in steps:
            for undo in reversed(step):
                now = "".join(lines[undo.lines])
                old = _split(now[: undo.head] + undo.removed + now[len(now) - undo.tail :])
                lines[undo.lines] = old if undo.lines.stop == len(lines) else old[:-1]
            yield "".join(lines)

    def ranges(self, spans: Iterable[tuple[int, int]]) -> list[Range]:
        """Turn pairs of offsets into the whole string into ranges."""
        starts = [0, *accumulate(map(len, self.lines[:-1]))]

        def position(offset: int) -> Position:
            line = bisect_right(starts, offset) - 1
            before = self.lines[line][: offset - starts[line]]
            return Position(line=line, character=self.width(before))

        return [Range(start=position(start), end=position(end)) for start, end in spans]

    def first_and_last(self, line: int, count: int) -> tuple[int, int]:
        """Return the first and last of these lines, as at least one line within the text."""
        end = len(self.lines) - 1
        if end > 0 and not self.lines[end]:  # what follows the last line break is no line
            end -= 1
        return min(line, end), min(line + max(count, 1) - 1, end)

    def span(self, line: int, count: int) -> types.Range:
        """Return the range of these whole lines, without the last one's break."""
        first, last = self.first_and_last(line, count)
        width = self.width(self.lines[last].rstrip("\r\n"))
        return types.Range(types.Position(first, 0), types.Position(last, width))

    def width(self, string: str) -> int:
        """Return a string's length in the editor's code units."""
        if string.isascii():
            return len(string)
        codec, size = CODE_UNITS[self.encoding]
        return len(string.encode(codec, "replace")) // size  # a stray byte is one unit

    def _locate(self, position: Position) -> tuple[int, int]:
        """Return a line's index, and an index into it. Past the end means at the end."""
        if position.line >= len(self.lines):
            return len(self.lines) - 1, len(self.lines[-1])
        line = self.lines[position.line]
        length = len(line) - _width_of_break(line)
        if line.isascii() or self.encoding == "utf-32":
            return position.line, min(position.character, length)
        return position.line, min(self._index(line, position.character), length)

    def _index(self, line: str, units: int) -> int:
        """Count the characters at the start of a line that fit into so many code units."""
        for start in range(0, len(line), _MEASURED_AT_ONCE):
            part = line[start : start + _MEASURED_AT_ONCE]
            if (width := self.width(part)) > units:
                break
            units -= width
        else:
            return len(line)
        counts = range(1, min(len(part), units) + 1)
        return start + bisect_right(counts, units, key=lambda count: self.width(part[:count]))


def _width_of_break(line: str) -> int:
    if line.endswith("\r\n"):
        return 2
    return 1 if line.endswith(("\r", "\n")) else 0


def _split(string: str) -> list[str]:
    """Split after each line break, so the last line has none, and may be empty."""
    lines: list[str] = _LINE.findall(string)
    if not lines or string.endswith(("\r", "\n")):
        lines.append("")
    return lines
