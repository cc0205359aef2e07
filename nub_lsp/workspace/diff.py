"""Differences between texts, line by line."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_EXACT_ALIGNMENT_CELLS = 100_000_000


class Hunk(NamedTuple):
    """The old lines `start:end` become `lines`."""

    start: int
    end: int
    lines: tuple[str, ...]


def split_lines(text: str) -> list[str]:
    """Lines with their endings. `str.splitlines` would also split at form feeds and U+2028."""
    return _LINE.findall(text)


def hunks(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    from rapidfuzz.distance import Indel, Levenshtein

    # Indel keeps the most lines, but needs a bit of memory for every pair of them.
    metric = Indel if len(old) * len(new) < _EXACT_ALIGNMENT_CELLS else Levenshtein
    numbers: dict[str, int] = {}
    a, b = ([numbers.setdefault(line, len(numbers)) for line in side] for side in (old, new))
    found = []
    for equal, group in groupby(metric.opcodes(a, b), key=lambda step: step.tag == "equal"):
        if not equal:
            steps = list(group)
            lines = tuple(new[steps[0].dest_start : steps[-1].dest_end])
            found.append(Hunk(steps[0].src_start, steps[-1].src_end, lines))
    return found


def changed_lines(old: str, new: str) -> list[Hunk]:
    """Splits only the part that differs, so one keystroke in a large text is cheap."""
    from rapidfuzz.distance import Postfix, Prefix

    start = old.rfind("\n", 0, Prefix.similarity(old, new)) + 1
    common = Postfix.similarity(old[start:], new[start:])
    line_end = old.find("\n", len(old) - common)
    tail = len(old) - line_end - 1 if line_end >= 0 else 0
    middles = (split_lines(text[start : len(text) - tail]) for text in (old, new))
    skipped = old.count("\n", 0, start)
    return [Hunk(h.start + skipped, h.end + skipped, h.lines) for h in hunks(*middles)]


def terminated(text: str) -> str:
    return text if text[-1:] in ("", "\n") else text + "\n"


def merge(base: str, ours: str, theirs: str) -> str | None:
    """Both sides' changes to `base`, or None where they changed the same lines differently."""
    if base in (ours, theirs) or ours == theirs:
        return theirs if ours == base else ours
    # The last newline is merged by itself, since editors add it unasked.
    was_open, ours_open, theirs_open = (text != terminated(text) for text in (base, ours, theirs))
    stays_open = theirs_open if ours_open == was_open else ours_open
    base, ours, theirs = map(terminated, (base, ours, theirs))

    lines = split_lines(base)
    merged: list[str] = []
    previous = Hunk(-1, 0, ())
    for hunk in sorted({*changed_lines(base, ours), *changed_lines(base, theirs)}):
        if _collide(previous, hunk):
            return None
        merged += [*lines[previous.end : hunk.start], *hunk.lines]
        previous = hunk
    text = "".join([*merged, *lines[previous.end :]])
    return text.removesuffix("\n") if stays_open else text


def _collide(first: Hunk, second: Hunk) -> bool:
    if second.start != first.end:
        return second.start < first.end
    inserting = [hunk.start == hunk.end for hunk in (first, second)]
    # One side may have taken the other's new lines into its own change: merged, they would double.
    doubled = any(inserting) and any(line.strip() for line in {*first.lines} & {*second.lines})
    return all(inserting) or doubled


def unified(name: str, before: str | None, after: str | None, context: int = 3) -> str:
    """A unified diff; None stands for a file that does not exist."""
    old = split_lines(before or "")
    groups: list[list[Hunk]] = []
    for hunk in changed_lines(before or "", after or ""):
        if groups and hunk.start - groups[-1][-1].end <= 2 * context:
            groups[-1].append(hunk)
        else:
            groups.append([hunk])
    if not groups:
        return ""
    output = [
        "--- /dev/null\n" if before is None else f"--- a/{name}\n",
        "+++ /dev/null\n" if after is None else f"+++ b/{name}\n",
    ]
    shift = 0
    for group in groups:
        start, end = max(group[0].start - context, 0), min(group[-1].end + context, len(old))
        growth = sum(len(hunk.lines) - (hunk.end - hunk.start) for hunk in group)
        old_span, new_span = _span(start, end - start), _span(start + shift, end - start + growth)
        output.append(f"@@ -{old_span} +{new_span} @@\n")
        for hunk in group:
            output += _marked(" ", old[start : hunk.start])
            output += _marked("-", old[hunk.start : hunk.end])
            output += _marked("+", hunk.lines)
            start = hunk.end
        output += _marked(" ", old[start:end])
        shift += growth
    return "".join(output)


def _span(start: int, count: int) -> str:
    return f"{start + 1 if count else start},{count}"


def _marked(mark: str, lines: Sequence[str]) -> Iterator[str]:
    for line in lines:
        yield mark + line + ("" if line.endswith("\n") else "\n\\ No newline at end of file\n")
