"""A buffer's text. All arithmetic of positions and encodings is here."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from lsprotocol import types

from nub_lsp.core.ports import CODE_UNITS
from nub_lsp.lsp.rpc.params import Position, Range

PIECE = 2**14  # characters; typing may make a piece twice as long before it is cut


@dataclass(frozen=True, eq=False)
class Text:
    """One version of a text, in pieces. Versions share the pieces that a change left alone.

    So a keystroke is cheap however long its line is, and so is keeping an earlier version.
    """

    encoding: str
    pieces: tuple[str, ...] = ("",)  # no CRLF lies across two of them
    breaks: tuple[int, ...] = (0,)  # how many line breaks each piece has

    @classmethod
    def of(cls, string: str, encoding: str) -> "Text":
        return cls(encoding).rewritten(string)

    def __str__(self) -> str:
        return "".join(self.pieces)

    def __contains__(self, word: str) -> bool:
        """Tell whether the text holds a short word, be it across pieces."""
        window = ""
        for piece in self.pieces:
            window = window[-len(word) :] + piece
            if word in window:
                return True
        return False

    @property
    def line_count(self) -> int:
        """The number of lines. The last has no line break, and may be empty."""
        return self._breaks_before[-1] + 1

    def lines(self, start: int, end: int) -> str:
        """Return the lines `start:end` as one string."""
        return "".join(self._between(self._start_of(start), self._start_of(end)))

    def line(self, number: int) -> str:
        return self.lines(number, number + 1)

    def replaced(self, span: Range, new: str) -> "Text":
        """Return the text with a range replaced."""
        start = self._offset(span.start)
        end = start if span.end == span.start else self._offset(span.end)
        start, end = sorted((start, end))
        # With a character on either side, a CR and an LF that come to meet are in one piece.
        first, last = self._piece_at(start - 1), self._piece_at(end)
        head = self.pieces[first][: start - self._starts[first]]
        tail = self.pieces[last][end - self._starts[last] :]
        return self._with_pieces(first, last + 1, head + new + tail)

    def rewritten(self, string: str) -> "Text":
        """Return a string as a text that shares the first and last pieces that it has too."""
        pieces, starts = self.pieces, self._starts
        growth = len(string) - starts[-1]
        first, end = 0, len(pieces)
        while first < end and string.startswith(pieces[first], starts[first]):
            first += 1
        if first == end and not growth:
            return self
        # One more piece on either side is cut anew, as a CR and an LF may have come to meet.
        first = max(first - 1, 0)
        while end > first + 1 and string.endswith(
            pieces[end - 1], starts[first], max(starts[end] + growth, 0)
        ):
            end -= 1
        end = min(end + 1, len(pieces))
        return self._with_pieces(first, end, string[starts[first] : starts[end] + growth])

    def difference(self, other: "Text") -> tuple[int, str, str]:
        """Return the offset of a part that holds all that differs, and that part of each text."""
        ours, theirs = self.pieces, other.pieces
        most = min(len(ours), len(theirs)) - 1  # so that neither part is left without a piece
        head = tail = 0
        while head < most and ours[head] == theirs[head]:
            head += 1
        while head + tail < most and ours[-1 - tail] == theirs[-1 - tail]:
            tail += 1
        old, new = ours[head : len(ours) - tail], theirs[head : len(theirs) - tail]
        return self._starts[head], "".join(old), "".join(new)

    def ranges(self, spans: Iterable[tuple[int, int]]) -> list[Range]:
        """Turn pairs of offsets into the whole string into ranges."""
        return [Range(start=self._position(start), end=self._position(end)) for start, end in spans]

    def first_and_last(self, line: int, count: int) -> tuple[int, int]:
        """Return the first and last of these lines, as at least one line within the text."""
        end = self.line_count - 1
        if self.pieces[-1].endswith(("\r", "\n")):  # what follows the last line break is no line
            end -= 1
        return min(line, end), min(line + max(count, 1) - 1, end)

    def span(self, line: int, count: int) -> types.Range:
        """Return the range of these whole lines, without the last one's break."""
        first, last = self.first_and_last(line, count)
        return types.Range(types.Position(first, 0), types.Position(last, self.width_of(last)))

    def width_of(self, line: int) -> int:
        """Return a line's length without its break, in the editor's code units."""
        return sum(map(self._width, self._between(self._start_of(line), self._end_of(line))))

    @cached_property
    def _starts(self) -> list[int]:
        """The offset of each piece, and then that of the end."""
        return [0, *accumulate(map(len, self.pieces))]

    @cached_property
    def _breaks_before(self) -> list[int]:
        return [0, *accumulate(self.breaks)]

    def _with_pieces(self, start: int, end: int, string: str) -> "Text":
        """Return the text with a string in place of the pieces `start:end`."""
        new = _cut(string)
        return Text(
            self.encoding,
            self.pieces[:start] + new + self.pieces[end:],
            self.breaks[:start] + tuple(map(_count_breaks, new)) + self.breaks[end:],
        )

    def _piece_at(self, offset: int) -> int:
        """Return the index of the piece that holds a character, or else of the nearest one."""
        return bisect_right(self._starts, offset, 1, len(self.pieces)) - 1

    def _between(self, start: int, end: int) -> Iterator[str]:
        """Yield the text between two offsets, a piece at a time."""
        for index in range(self._piece_at(start), self._piece_at(end) + 1):
            offset = self._starts[index]
            yield self.pieces[index][max(start - offset, 0) : end - offset]

    def _start_of(self, line: int) -> int:
        """Return the offset of a line. Past the last one, that is the end of the text."""
        if line <= 0:
            return 0
        if line >= self.line_count:
            return self._starts[-1]
        index = bisect_left(self._breaks_before, line) - 1
        rest = _with_lf(self.pieces[index]).split("\n", line - self._breaks_before[index])[-1]
        return self._starts[index + 1] - len(rest)

    def _end_of(self, line: int) -> int:
        """Return the offset of a line's break."""
        end = self._start_of(line + 1)
        if line + 1 >= self.line_count:
            return end
        ending = "".join(self._between(max(end - 2, 0), end))
        return end - 2 if ending == "\r\n" else end - 1

    def _offset(self, position: Position) -> int:
        """Return the offset of a position. Past the end of its line means at that end."""
        offset, units = self._start_of(position.line), position.character
        for part in self._between(offset, self._end_of(position.line)):
            if (width := self._width(part)) > units:
                return offset + self._count_fitting(part, units)
            offset += len(part)
            units -= width
        return offset

    def _position(self, offset: int) -> Position:
        index = self._piece_at(offset)
        before = _with_lf(self.pieces[index])[: offset - self._starts[index]]
        line = self._breaks_before[index] + before.count("\n")
        width = sum(map(self._width, self._between(self._start_of(line), offset)))
        return Position(line=line, character=width)

    def _width(self, string: str) -> int:
        if string.isascii():
            return len(string)
        codec, size = CODE_UNITS[self.encoding]
        return len(string.encode(codec, "replace")) // size  # a stray byte is one unit

    def _count_fitting(self, string: str, units: int) -> int:
        """Count the characters at the start of a string that fit into so many code units."""
        counts = range(1, min(len(string), units) + 1)
        return bisect_right(counts, units, key=lambda count: self._width(string[:count]))


def _cut(string: str) -> tuple[str, ...]:
    """Cut a string into pieces, but never between a CR and its LF."""
    if len(string) <= 2 * PIECE:
        return (string,)
    return tuple(re.findall(rf"(?s).{{1,{PIECE}}}(?:(?<=\r)\n)?", string))


def _with_lf(piece: str) -> str:
    """Return a string of the same length in which every line break is one LF."""
    return piece.replace("\r\n", " \n").replace("\r", "\n") if "\r" in piece else piece


def _count_breaks(piece: str) -> int:
    return _with_lf(piece).count("\n")
