"""Places in one file's text that follow it as it changes: nub's hunks, and a review's findings."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, count

from nub_lsp.workspace.text.diff import LineChange, changed_lines, merge
from nub_lsp.workspace.text.lines import Lines

MAX_SHOWN_LINE = 100_000  # characters
_LONG_LINE = re.compile(rf"^(.{{{MAX_SHOWN_LINE}}}).+", re.MULTILINE)
_numbers = count(1)


@dataclass
class TrackedHunk:
    """Lines `start:end` of the text, where nub turned `old` into `new`."""

    start: int
    end: int
    old: str
    new: str
    id: str = field(default_factory=lambda: f"h{next(_numbers)}")

    @cached_property
    def shown_old(self) -> str:
        """The old lines with vast ones cut, as clients are sent them again at each change."""
        return _LONG_LINE.sub(r"\1…", self.old)


@dataclass
class TrackedFinding:
    line: int
    message: str
    id: str = field(default_factory=lambda: f"f{next(_numbers)}")


@dataclass
class TrackedFile:
    text: str  # ends with a newline, unless it is empty
    marks: list[TrackedHunk] = field(default_factory=list)
    remarks: list[TrackedFinding] = field(default_factory=list)
    created: bool = False  # by nub, so that reverting all of it deletes the file

    def follow(self, text: str) -> None:
        """Someone else changed the text."""
        if text == self.text:
            return
        changes = changed_lines(self.text, text)
        touched = [mark for mark in self.marks if _meets(mark, changes)]
        if touched and text == self.original:
            self.marks = []
        # An undo in the editor puts removed lines back beside their mark.
        made = set(changes)
        undone = {
            mark.id
            for mark in touched
            if mark.start == mark.end and LineChange(mark.start, mark.end, mark.old) in made
        }
        self.marks = [mark for mark in self.marks if mark.id not in undone]
        self._move(changes, text)
        if touched:
            lines = Lines(text)
            self.marks = [m for m in self.marks if lines.between(m.start, m.end) != m.old]

    def add(self, text: str) -> None:
        """nub changed the text. A hunk that meets a mark takes it in."""
        lines, changes = Lines(self.text), changed_lines(self.text, text)
        fresh, taken_in, shift = [], set(), 0
        for start, end, hunks, marks in _groups(changes, self.marks):
            old, _ = _reverted(lines, start, end, marks)
            growth = sum(hunk.growth for hunk in hunks)
            fresh.append(TrackedHunk(start + shift, end + shift + growth, old, ""))
            shift += growth
            taken_in |= {mark.id for mark in marks}
        self.marks = [mark for mark in self.marks if mark.id not in taken_in]
        self._move(changes, text)
        del changes  # they hold a copy of the new lines, which may be long
        lines = Lines(text)
        for mark in fresh:
            mark.new = lines.between(mark.start, mark.end)
        self.marks += [mark for mark in fresh if mark.new != mark.old]
        self.marks.sort(key=lambda mark: (mark.start, mark.end))

    @property
    def original(self) -> str:
        """With the old lines in place of every mark, whatever was typed there."""
        lines = Lines(self.text)
        pieces, done = [], 0
        for mark in self.marks:
            pieces += [lines.between(done, mark.start), mark.old]
            done = max(done, mark.end)
        return "".join([*pieces, lines.between(done, len(lines))])

    def reverted(self, ids: Collection[str] | None = None) -> tuple[str, list[TrackedHunk]]:
        """The text without these marks, or all; and those that hold typing and had to stay."""
        lines = Lines(self.text)
        chosen = [mark for mark in self.marks if ids is None or mark.id in ids]
        return _reverted(lines, 0, len(lines), chosen)

    def _move(self, changes: Sequence[LineChange], text: str) -> None:
        ends = [change.end for change in changes]
        shifts = [0, *accumulate(change.growth for change in changes)]
        for mark in self.marks:
            # The changes before a mark shift it, and those that overlap it widen it.
            before = bisect_right(ends, mark.start)
            reached = max(bisect_left(changes, mark.end, key=lambda each: each.start), before)
            if reached > before:
                mark.start = min(mark.start, changes[before].start)
                mark.end = max(mark.end, ends[reached - 1])
            mark.start += shifts[before]
            mark.end += shifts[reached]
        for remark in self.remarks:
            before = bisect_right(ends, remark.line)
            if before < len(changes) and (around := changes[before]).start <= remark.line:
                last_line = max(around.end + around.growth - 1, around.start)
                remark.line = min(remark.line, last_line)
            remark.line += shifts[before]
        self.text = text


def _reverted(
    lines: Lines, start: int, end: int, marks: Sequence[TrackedHunk]
) -> tuple[str, list[TrackedHunk]]:
    pieces, stuck = [], []
    for mark in marks:
        restored = merge(mark.new, mark.old, lines.between(mark.start, mark.end))
        if restored is None or mark.start < start:
            stuck.append(mark)
        else:
            pieces += [lines.between(start, mark.start), restored]
            start = mark.end
    return "".join([*pieces, lines.between(start, end)]), stuck


def _groups(
    changes: Sequence[LineChange], marks: Sequence[TrackedHunk]
) -> Iterator[tuple[int, int, list[LineChange], list[TrackedHunk]]]:
    """Each run of hunks and marks that touch, if it has a hunk, with the lines it spans."""
    runs: list[list[LineChange | TrackedHunk]] = []
    reach = -1
    everything: list[LineChange | TrackedHunk] = [*marks, *changes]
    for each in sorted(everything, key=lambda each: (each.start, each.end)):
        if each.start > reach:
            runs.append([])
        runs[-1].append(each)
        reach = max(reach, each.end)
    for run in runs:
        if hunks := [each for each in run if isinstance(each, LineChange)]:
            marked = [each for each in run if isinstance(each, TrackedHunk)]
            yield run[0].start, max(each.end for each in run), hunks, marked


def _meets(mark: TrackedHunk, changes: Sequence[LineChange]) -> bool:
    """Says whether any of these changes, which are in order, overlaps the mark or touches it."""
    index = bisect_left(changes, mark.start, key=lambda change: change.end)
    return index < len(changes) and changes[index].start <= mark.end
