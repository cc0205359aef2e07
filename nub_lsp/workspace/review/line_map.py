"""Finds where the lines of one version of a text are in another."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple

from nub_lsp.workspace.review.likeness import MAX_COMPARED, MAX_REFORMATTED, squeezed
from nub_lsp.workspace.text.diff import LineChange, changed_lines
from nub_lsp.workspace.text.lines import Lines, each_line

MAX_SLIDE = 100  # lines by which a diff may have misplaced a change


class Boundary(NamedTuple):
    """A place between two lines, by the number of the line after it in each version."""

    old: int
    new: int


class LineMap:
    """Maps lines through the differences between two texts."""

    def __init__(self, old: str, new: str, expected: Iterable[LineChange] = ()) -> None:
        """Among repeated lines a diff has a choice. It takes an `expected` change where it can."""
        self.old = _indexed(old)
        self._new_text = new
        self.changes = _changes(old, new)
        if self.changes:
            for change in expected:
                self._prefer(change)
        self._ends = [change.end for change in self.changes]
        self._shifts = [0, *accumulate(change.growth for change in self.changes)]
        self._boundaries: dict[int, list[Boundary]] = {}

    @cached_property
    def new(self) -> Lines:
        return Lines(self._new_text) if self.changes else self.old

    def span(self, start: int, end: int, absorbing: bool = False) -> tuple[Boundary, Boundary]:
        """Return the boundaries of the old lines `start:end`.

        They lie further out where a formatter has joined those lines with their neighbours. Lines
        that were inserted right before or after them count only with `absorbing`.
        """
        first = self._boundary(start, is_start=True, after_insertion=not absorbing)
        last = self._boundary(end, is_start=False, after_insertion=absorbing)
        return first, last._replace(new=max(first.new, last.new))

    def touching(self, start: int, end: int) -> list[LineChange]:
        """Return the changes that overlap the old lines `start:end`, or lie right beside them."""
        last = bisect_right(self.changes, end, key=lambda change: change.start)
        return self.changes[bisect_left(self._ends, start) : last]

    def _boundary(self, line: int, is_start: bool, after_insertion: bool) -> Boundary:
        index = bisect_right(self._ends, line)  # of the first change that ends after this place
        if index < len(self.changes) and self.changes[index].start < line:
            inside = self._boundaries_in(index)
            if is_start:
                return [each for each in inside if each.old <= line][-1]
            return next(each for each in inside if each.old >= line)
        if index and self.changes[index - 1].start == line and not after_insertion:
            index -= 1
        return Boundary(line, line + self._shifts[index])

    def _boundaries_in(self, index: int) -> list[Boundary]:
        if index not in self._boundaries:
            change = self.changes[index]
            new_start = change.start + self._shifts[index]
            shared = _shared_breaks(self.old.between(change.start, change.end), change.text)
            self._boundaries[index] = [
                Boundary(change.start, new_start),
                *(Boundary(change.start + each.old, new_start + each.new) for each in shared),
                Boundary(change.end, change.end + self._shifts[index + 1]),
            ]
        return self._boundaries[index]

    def _prefer(self, wanted: LineChange) -> None:
        changes = self.changes
        nearest = bisect_left(changes, wanted.start, key=lambda change: change.start)
        for index in range(max(nearest - 1, 0), min(nearest + 1, len(changes))):
            found = changes[index]
            start, end = min(found.start, wanted.start), max(found.end, wanted.end)
            if max(abs(found.start - wanted.start), abs(found.end - wanted.end)) > MAX_SLIDE:
                continue
            is_after_previous = index == 0 or changes[index - 1].end < start
            is_before_next = index + 1 == len(changes) or end < changes[index + 1].start
            if not (is_after_previous and is_before_next):
                continue
            if self._applied(found, start, end) == self._applied(wanted, start, end):
                changes[index] = wanted
                return

    def _applied(self, change: LineChange, start: int, end: int) -> str:
        before, after = self.old.between(start, change.start), self.old.between(change.end, end)
        return before + change.text + after


def _changes(old: str, new: str) -> list[LineChange]:
    if old == new:
        return []
    return changed_lines(old, new) if old else [LineChange(0, 0, new)]


@lru_cache(maxsize=1)
def _indexed(text: str) -> Lines:
    """Index a text once, as the stored one is the same at every keystroke."""
    return Lines(text)


def _shared_breaks(old: str, new: str) -> list[Boundary]:
    """Return the line breaks inside a changed block that are still there, judged by its words."""
    from rapidfuzz.distance import Indel

    if max(len(old), len(new)) > MAX_REFORMATTED:
        return []
    old_lines, new_lines = ([squeezed(line) for line in each_line(text)] for text in (old, new))
    old_words, new_words = "".join(old_lines), "".join(new_lines)
    if old_words != new_words and max(len(old_words), len(new_words)) > MAX_COMPARED:
        return []
    matches = [each for each in Indel.opcodes(old_words, new_words) if each.tag == "equal"]
    new_offsets = [0, *accumulate(map(len, new_lines))]

    breaks = [Boundary(0, 0)]
    for line, offset in enumerate(accumulate(map(len, old_lines[:-1])), 1):
        # The break is somewhere between the matched characters on either side of it.
        before = bisect_left(matches, offset, key=lambda each: each.src_start) - 1
        after = bisect_right(matches, offset, key=lambda each: each.src_end)
        lowest, highest = 0, len(new_words)
        if before >= 0:
            match = matches[before]
            lowest = match.dest_start + min(offset, match.src_end) - match.src_start
        if after < len(matches):
            match = matches[after]
            highest = match.dest_start + max(offset - match.src_start, 0)
        first = max(bisect_left(new_offsets, lowest), breaks[-1].new)
        last = bisect_right(new_offsets, highest) - 1
        if first <= last:
            likeliest = breaks[-1].new + line - breaks[-1].old
            chosen = min(max(likeliest, first), last)
            while chosen < last and new_lines[chosen].startswith(")"):  # it ends the line before
                chosen += 1
            breaks.append(Boundary(line, chosen))
    return breaks[1:]
