"""Differences between texts, line by line, in time that grows evenly with their size."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import NamedTuple

from nub_lsp.workspace.text.lines import count_breaks, count_lines, each_line

WINDOW_LINES = 4_000  # aligned at once; the cost grows with the square of this
MAX_CHANGES = 2_000  # past these, the rest of a text is one change
_EXACT_ALIGNMENT_CELLS = 100_000_000  # pairs of lines
_COMPARED_AT_ONCE = 2**15  # characters


class LineEdit(NamedTuple):
    """The old items `start:end` of a sequence become `lines`."""

    start: int
    end: int
    lines: tuple[str, ...]


class LineChange(NamedTuple):
    """The old lines `start:end` of a text become `text`."""

    start: int
    end: int
    text: str

    @property
    def growth(self) -> int:
        """The number of lines that this adds; negative if it removes some."""
        return count_lines(self.text) - (self.end - self.start)


class Span(NamedTuple):
    """The old characters `start:end` become the new characters `new_start:new_end`."""

    start: int
    end: int
    new_start: int
    new_end: int


def hunks(old: Sequence[str], new: Sequence[str]) -> list[LineEdit]:
    """Return the edits that turn one sequence, of lines or of characters, into the other."""
    from rapidfuzz.distance import Indel, Levenshtein

    # Indel keeps the most lines, but needs a bit of memory for every pair of them.
    metric = Indel if len(old) * len(new) < _EXACT_ALIGNMENT_CELLS else Levenshtein
    numbers: dict[str, int] = {}
    old_numbers = [numbers.setdefault(line, len(numbers)) for line in old]
    new_numbers = [numbers.setdefault(line, len(numbers)) for line in new]
    if old and new and set(old_numbers).isdisjoint(new_numbers):
        return [LineEdit(0, len(old), tuple(new))]
    found = []
    opcodes = metric.opcodes(old_numbers, new_numbers)
    for equal, group in groupby(opcodes, key=lambda step: step.tag == "equal"):
        if not equal:
            steps = list(group)
            lines = tuple(new[steps[0].dest_start : steps[-1].dest_end])
            found.append(LineEdit(steps[0].src_start, steps[-1].src_end, lines))
    return found


def changed_lines(old: str, new: str, most: int = MAX_CHANGES) -> list[LineChange]:
    """Return the changes from `old` to `new`. After `most` of them, the rest is one change."""
    return [
        LineChange(lines.start, lines.stop, new[span.new_start : span.new_end])
        for lines, span in changed_spans(old, new, most)
    ]


def changed_spans(old: str, new: str, most: int = MAX_CHANGES) -> Iterator[tuple[range, Span]]:
    """Yield the same changes without copying any text: the old lines of each, and its offsets.

    Only the parts that differ are split into lines, so a keystroke in a large text is cheap.
    """
    head = old.rfind("\n", 0, common_start(old, new)) + 1
    tail = _common_last_lines(old, new, head)
    old_end, new_end = len(old) - tail, len(new) - tail
    spans: list[Span] = []
    for span in _differing_spans(old, new, Span(head, old_end, head, new_end)):
        if spans and spans[-1].end == span.start:
            spans[-1] = spans[-1]._replace(end=span.end, new_end=span.new_end)
        elif len(spans) < most:
            spans.append(span)
        else:
            spans.append(span._replace(end=old_end, new_end=new_end))
            break

    end_line = end_offset = 0  # of the span before
    for span in spans:
        start_line = end_line + count_breaks(old, end_offset, span.start)
        end_line = start_line + count_lines(old, span.start, span.end)
        end_offset = span.end
        yield range(start_line, end_line), span


def common_start(old: str, new: str, old_at: int = 0, new_at: int = 0) -> int:
    """Count the characters in which two texts agree from these offsets, without copying them."""
    from rapidfuzz.distance import Prefix

    size = _COMPARED_AT_ONCE
    length = 0
    while True:
        ours = old[old_at + length : old_at + length + size]
        theirs = new[new_at + length : new_at + length + size]
        if len(ours) < size or ours != theirs:
            return length + Prefix.similarity(ours, theirs)
        length += size


def common_end(old: str, new: str, within: Span) -> int:
    """Count the last characters in which two parts of texts agree, without copying them."""
    from rapidfuzz.distance import Postfix

    most = min(within.end - within.start, within.new_end - within.new_start)
    for length in range(0, most, _COMPARED_AT_ONCE):
        reach = min(length + _COMPARED_AT_ONCE, most)
        ours = old[within.end - reach : within.end - length]
        theirs = new[within.new_end - reach : within.new_end - length]
        if ours != theirs:
            return length + Postfix.similarity(ours, theirs)
    return most


def _common_last_lines(old: str, new: str, start: int) -> int:
    """Count the characters of the lines past an offset that both texts end with."""
    rest = Span(start, len(old), start, len(new))
    line_end = old.find("\n", len(old) - common_end(old, new, rest))
    return len(old) - line_end - 1 if line_end >= 0 else 0


def _differing_spans(old: str, new: str, within: Span) -> Iterator[Span]:
    """Yield the runs of whole lines that differ.

    Each round aligns one window of lines, stops at its last common line, and skips what agrees.
    """
    old_at, old_end, new_at, new_end = within
    while True:
        if _is_one_line(old, old_at, old_end) and _is_one_line(new, new_at, new_end):
            length = old_end - old_at
            if length != new_end - new_at or common_start(old, new, old_at, new_at) < length:
                yield Span(old_at, old_end, new_at, new_end)  # without a copy, as it may be vast
            return
        olds, news = _window(old, old_at, old_end), _window(new, new_at, new_end)
        old_left = old_end - old_at - sum(map(len, olds))
        new_left = new_end - new_at - sum(map(len, news))
        is_last = not (old_left or new_left)
        found = hunks(olds, news)

        if not is_last and found and found[-1].end == len(olds):
            cut_off = found.pop()  # its lines may match some beyond the window
            if cut_off.start == 0:
                # Nothing is in common. The longer side may hold a block that the other lacks.
                if old_left > new_left + sum(map(len, olds)):
                    news = []
                elif new_left > old_left + sum(map(len, news)):
                    olds = []
                found = [LineEdit(0, len(olds), tuple(news))]
            else:
                olds = olds[: cut_off.start]

        done = 0
        for hunk in found:
            kept = sum(map(len, olds[done : hunk.start]))
            start, new_start = old_at + kept, new_at + kept
            old_at = start + sum(map(len, olds[hunk.start : hunk.end]))
            new_at = new_start + sum(map(len, hunk.lines))
            yield Span(start, old_at, new_start, new_at)
            done = hunk.end
        if is_last:
            return
        kept = sum(map(len, olds[done:]))
        old_at, new_at = old_at + kept, new_at + kept
        agreed = min(common_start(old, new, old_at, new_at), old_end - old_at, new_end - new_at)
        skipped = max(old.rfind("\n", old_at, old_at + agreed) + 1 - old_at, 0)
        old_at, new_at = old_at + skipped, new_at + skipped


def _is_one_line(text: str, start: int, end: int) -> bool:
    return start < end and text.find("\n", start, end - 1) < 0


def _window(text: str, start: int, end: int) -> list[str]:
    return list(islice(each_line(text, start, end), WINDOW_LINES))
