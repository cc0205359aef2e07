"""Merges two sides' changes to a text, line by line."""

from itertools import pairwise

from nub_lsp.workspace.text.diff import LineChange, changed_lines
from nub_lsp.workspace.text.lines import Lines, each_line, lacks_final_newline, terminated


def merge(base: str, ours: str, theirs: str) -> str | None:
    """Return `base` with both sides' changes, or None if they change the same lines differently."""
    if base in (ours, theirs) or ours == theirs:
        return theirs if ours == base else ours
    # The last newline is merged by itself, since editors add it unasked.
    was_open, ours_open, theirs_open = map(lacks_final_newline, (base, ours, theirs))
    stays_open = theirs_open if ours_open == was_open else ours_open
    base, ours, theirs = map(terminated, (base, ours, theirs))

    changes = sorted({*changed_lines(base, ours), *changed_lines(base, theirs)})
    if any(_collide(first, second) for first, second in pairwise(changes)):
        return None
    text = _applied(base, changes)
    return text.removesuffix("\n") if stays_open else text


def merge_what_fits(base: str, ours: str, theirs: str) -> str:
    """Return `ours` with those of their changes to `base` that collide with none of ours."""
    base, ours, theirs = map(terminated, (base, ours, theirs))
    our_changes = changed_lines(base, ours)
    fitting = [
        change
        for change in changed_lines(base, theirs)
        if not any(_collide(*sorted((change, other))) for other in our_changes)
    ]
    return _applied(base, sorted({*our_changes, *fitting}))


def _applied(base: str, changes: list[LineChange]) -> str:
    lines = Lines(base)
    merged: list[str] = []
    reached = 0
    for change in changes:
        merged += [lines.between(reached, change.start), change.text]
        reached = change.end
    return "".join([*merged, lines.between(reached, len(lines))])


def _collide(first: LineChange, second: LineChange) -> bool:
    """Tell whether two changes, given in the order of the text, cannot both be made."""
    if second.start != first.end:
        return second.start < first.end
    first_inserts = first.start == first.end
    second_inserts = second.start == second.end
    if first_inserts and second_inserts:
        return True  # at one place, so their order is unknown
    if not first_inserts and not second_inserts:
        return False
    # One side may have taken the other's new lines into its own change: merged, they would double.
    shared = set(each_line(first.text)).intersection(each_line(second.text))
    return any(line.strip() for line in shared)
