"""Differences between texts, line by line."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_EXACT_ALIGNMENT_CELLS = 100_000_000


@dataclass(frozen=True, order=True)
class Hunk:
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


def merge(base: str, ours: str, theirs: str) -> str | None:
    """Both sides' changes to `base`, or None where they changed the same lines differently."""
    if base in (ours, theirs) or ours == theirs:
        return theirs if ours == base else ours
    lines = split_lines(base)
    changes = sorted({*hunks(lines, split_lines(ours)), *hunks(lines, split_lines(theirs))})
    merged: list[str] = []
    previous = Hunk(-1, 0, ())
    for hunk in changes:
        both_insert_here = previous.start == previous.end == hunk.start == hunk.end
        if hunk.start < previous.end or both_insert_here:
            return None
        merged += [*lines[previous.end : hunk.start], *hunk.lines]
        previous = hunk
    merged += lines[previous.end :]
    if not all(line.endswith("\n") for line in merged[:-1]):
        return None  # one side dropped the final newline and the other wrote on after it
    return "".join(merged)


def unified(name: str, before: str | None, after: str | None, context: int = 3) -> str:
    """A unified diff; None stands for a file that does not exist."""
    old = split_lines(before or "")
    groups: list[list[Hunk]] = []
    for hunk in hunks(old, split_lines(after or "")):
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
