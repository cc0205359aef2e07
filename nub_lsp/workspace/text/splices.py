"""Differences between texts, character by character."""

from collections.abc import Iterator
from typing import NamedTuple

from nub_lsp.workspace.text.diff import Span, changed_lines, common_end, common_start, hunks
from nub_lsp.workspace.text.lines import Lines


class Splice(NamedTuple):
    """The old characters `start:end` become `text`."""

    start: int
    end: int
    text: str


def splices(old: str, new: str) -> list[Splice]:
    """Return one splice for each run of changed lines, trimmed to the characters that differ."""
    lines = Lines(old)
    return [
        _trimmed(old, lines.offset(change.start), lines.offset(change.end), change.text)
        for change in changed_lines(old, new)
    ]


def one_splice(old: str, new: str) -> Splice:
    """Return one splice that reaches from the first difference to the last."""
    head = common_start(old, new)
    tail = common_end(old, new, Span(head, len(old), head, len(new)))
    return Splice(head, len(old) - tail, new[head : len(new) - tail])


def _trimmed(old: str, start: int, end: int, text: str) -> Splice:
    """Leave out what both ends have in common, but never half a CRLF, where no position lies."""
    head = common_start(old[start:end], text)
    if text[:head].endswith("\r"):
        head -= 1
    start += head
    text = text[head:]

    tail = common_end(old, text, Span(start, end, 0, len(text)))
    follows_cr = old.endswith("\r", start, end - tail) or text.endswith("\r", 0, len(text) - tail)
    if follows_cr and old.startswith("\n", end - tail, end):
        tail -= 1
    return Splice(start, end - tail, text[: len(text) - tail])


def combine(base: str, ours: str, theirs: str) -> str:
    """Return `base` less what either side removed, plus what either added. It never conflicts."""
    pieces = []
    done = 0
    for start, end, text in sorted({*_finest(base, ours), *_finest(base, theirs)}):
        pieces += [base[done:start], text]
        done = max(done, end)
    return "".join(pieces) + base[done:]


def _finest(old: str, new: str) -> Iterator[Splice]:
    """Yield the smallest splices, found character by character."""
    for start, end, text in splices(old, new):
        for hunk in hunks(old[start:end], text):
            yield Splice(start + hunk.start, start + hunk.end, "".join(hunk.lines))
