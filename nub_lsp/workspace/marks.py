"""Places in one file's text that follow it as it changes: nub's hunks, and a review's findings."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

from nub_lsp.workspace.diff import Hunk, changed_lines, merge, split_lines

_numbers = count(1)


@dataclass
class Mark:
    """Lines `start:end` of the text, where nub turned `old` into `new`."""

    start: int
    end: int
    old: str
    new: str
    id: str = field(default_factory=lambda: f"h{next(_numbers)}")


@dataclass
class Remark:
    line: int
    message: str
    id: str = field(default_factory=lambda: f"f{next(_numbers)}")


@dataclass
class Marked:
    text: str  # ends with a newline, unless it is empty
    marks: list[Mark] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    created: bool = False  # by nub, so that reverting all of it deletes the file

    def follow(self, text: str) -> None:
        """Someone else changed the text."""
        if text == self.text:
            return
        changes = changed_lines(self.text, text)
        touched = [mark for mark in self.marks if any(_meets(mark, each) for each in changes)]
        if touched and text == self.original:
            self.marks = []
        for mark in touched:  # an undo in the editor puts removed lines back beside their mark
            put_back = Hunk(mark.start, mark.start, tuple(split_lines(mark.old)))
            if mark.start == mark.end and put_back in changes and mark in self.marks:
                self.marks.remove(mark)
        self._move(changes, text)
        if touched:
            lines = split_lines(text)
            self.marks = [m for m in self.marks if "".join(lines[m.start : m.end]) != m.old]

    def add(self, text: str) -> None:
        """nub changed the text. A hunk that meets a mark takes it in."""
        lines, changes = split_lines(self.text), changed_lines(self.text, text)
        fresh = []
        for start, end, hunks, marks in _groups(changes, self.marks):
            old, _ = _reverted(lines, start, end, marks)
            shift = sum(_growth(each) for each in changes if each < hunks[0])
            growth = sum(map(_growth, hunks))
            fresh.append(Mark(start + shift, end + shift + growth, old, ""))
            self.marks = [mark for mark in self.marks if mark not in marks]
        self._move(changes, text)
        lines = split_lines(text)
        for mark in fresh:
            mark.new = "".join(lines[mark.start : mark.end])
        self.marks += [mark for mark in fresh if mark.new != mark.old]
        self.marks.sort(key=lambda mark: (mark.start, mark.end))

    @property
    def original(self) -> str:
        """With the old lines in place of every mark, whatever was typed there."""
        lines = split_lines(self.text)
        for mark in reversed(self.marks):
            lines[mark.start : mark.end] = [mark.old]
        return "".join(lines)

    def reverted(self, ids: Collection[str] | None = None) -> tuple[str, list[Mark]]:
        """The text without these marks, or all; and those that hold typing and had to stay."""
        lines = split_lines(self.text)
        chosen = [mark for mark in self.marks if ids is None or mark.id in ids]
        return _reverted(lines, 0, len(lines), chosen)

    def _move(self, changes: Sequence[Hunk], text: str) -> None:
        for hunk in reversed(changes):
            growth = _growth(hunk)
            for mark in self.marks:
                if hunk.end <= mark.start:
                    mark.start, mark.end = mark.start + growth, mark.end + growth
                elif hunk.start < mark.end:
                    mark.start = min(mark.start, hunk.start)
                    mark.end = max(mark.end, hunk.end) + growth
            for remark in self.remarks:
                if hunk.end <= remark.line:
                    remark.line += growth
                elif hunk.start <= remark.line:
                    remark.line = min(remark.line, hunk.start + max(len(hunk.lines) - 1, 0))
        self.text = text


def _reverted(
    lines: Sequence[str], start: int, end: int, marks: Sequence[Mark]
) -> tuple[str, list[Mark]]:
    pieces, stuck = [], []
    for mark in marks:
        restored = merge(mark.new, mark.old, "".join(lines[mark.start : mark.end]))
        if restored is None or mark.start < start:
            stuck.append(mark)
        else:
            pieces += [*lines[start : mark.start], restored]
            start = mark.end
    return "".join([*pieces, *lines[start:end]]), stuck


def _groups(
    changes: Sequence[Hunk], marks: Sequence[Mark]
) -> Iterator[tuple[int, int, list[Hunk], list[Mark]]]:
    """Each run of hunks and marks that touch, if it has a hunk, with the lines it spans."""
    runs: list[list[Hunk | Mark]] = []
    reach = -1
    everything: list[Hunk | Mark] = [*marks, *changes]
    for each in sorted(everything, key=lambda each: (each.start, each.end)):
        if each.start > reach:
            runs.append([])
        runs[-1].append(each)
        reach = max(reach, each.end)
    for run in runs:
        if hunks := [each for each in run if isinstance(each, Hunk)]:
            marked = [each for each in run if isinstance(each, Mark)]
            yield run[0].start, max(each.end for each in run), hunks, marked


def _meets(mark: Mark, hunk: Hunk) -> bool:
    return hunk.start <= mark.end and mark.start <= hunk.end


def _growth(hunk: Hunk) -> int:
    return len(hunk.lines) - (hunk.end - hunk.start)
