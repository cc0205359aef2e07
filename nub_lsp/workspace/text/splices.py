"""Differences between texts, character by character."""

from collections.abc import Iterator
from typing import NamedTuple

from nub_lsp.workspace.text.diff import changed_lines, common_end, common_start, hunks
from nub_lsp.workspace.text.lines import Lines


class Splice(NamedTuple):
    """The old characters `start:end` become `text`."""

    start: int
    end: int
    text: str


def splices(old: str, new: str) -> list[Splice]:
    """One for each run of changed lines, without what its two ends have in common."""
    lines = Lines(old)
    found = []
    for change in changed_lines(old, new):
        start, end, text = lines.offset(change.start), lines.offset(change.end), change.text
        # No position lies within a CRLF, so neither end may be cut there.
        head = common_start(old[start:end], text)
        head -= text[:head].endswith("\r")
        start, text = start + head, text[head:]
        tail = common_end(old[start:end], text, 0)
        rests = old[start : end - tail], text[: len(text) - tail]
        tail -= old[end - tail : end].startswith("\n") and any(
            rest.endswith("\r") for rest in rests
        )
        found.append(Splice(start, end - tail, text[: len(text) - tail]))
    return found


def combine(base: str, ours: str, theirs: str) -> str:
    """`base` without what either side removed and with what either added. It never conflicts."""
    pieces, done = [], 0
    for start, end, text in sorted({*_finest(base, ours), *_finest(base, theirs)}):
        pieces += [base[done:start], text]
        done = max(done, end)
    return "".join(pieces) + base[done:]


def _finest(old: str, new: str) -> Iterator[Splice]:
    for start, end, text in splices(old, new):
        for hunk in hunks(old[start:end], text):
            yield Splice(start + hunk.start, start + hunk.end, "".join(hunk.lines))
