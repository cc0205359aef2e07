"""Applies a patch's chunks to a text, finding each by its lines."""

import unicodedata
from collections.abc import Callable, Sequence
from itertools import pairwise

from nub_lsp.workspace.text.lines import Lines, lacks_final_newline, terminated
from nub_lsp.workspace.text.patch_format import Chunk

_SEARCHED_AT_ONCE = 2_000  # lines, as a list of all would take many times the file's size
_ASCII_PUNCTUATION = str.maketrans(
    "\u2010\u2011\u2012\u2013\u2014\u2015\u2212\u2018\u2019\u201c\u201d\u00a0\u2009\u202f",
    "-------''\"\"   ",
)


class ChunkNotFoundError(Exception):
    """Its argument is the text that was sought."""


def _as_typed(line: str) -> str:
    return unicodedata.normalize("NFC", line).translate(_ASCII_PUNCTUATION).strip()


# Lines are compared in each of these forms in turn, so a closer match always wins.
_FORMS: tuple[Callable[[str], str], ...] = (str, str.rstrip, str.strip, _as_typed)


def apply_chunks(text: str, chunks: Sequence[Chunk]) -> str:
    """Return the changed text. Each chunk goes to its first match after the chunk before it."""
    lines = Lines(text)
    pieces: list[str] = []
    position = 0
    for previous, chunk in pairwise([Chunk(), *chunks]):
        start, marked_lines = _locate(lines, chunk, previous, position)
        pieces.append(terminated(lines.between(position, start)))
        position = start
        for marked in marked_lines:
            if marked.startswith("+"):
                pieces.append(f"{marked[1:]}\n")
                continue
            if marked.startswith(" "):  # as the file has it, however loosely it matched
                pieces.append(terminated(lines.between(position, position + 1)))
            position += 1
    if rest := lines.between(position, len(lines)):
        return "".join([*pieces, rest])
    pieces = list(filter(None, pieces))
    if pieces and lacks_final_newline(text):
        pieces[-1] = pieces[-1].removesuffix("\n")
    return "".join(pieces)


def _locate(lines: Lines, chunk: Chunk, previous: Chunk, position: int) -> tuple[int, list[str]]:
    """Return where a chunk starts, and those of its lines that apply there."""
    after_anchors = position
    for anchor in chunk.anchors:
        found = _find_anchor(lines, anchor, after_anchors)
        if found is not None:
            position = found  # and not past it, as a model may repeat it as context
            after_anchors = found + 1
        elif anchor not in previous.anchors:  # two chunks in one function both name it
            raise ChunkNotFoundError(anchor)
    old = [line[1:] for line in chunk.lines if not line.startswith("+")]
    if not old:
        is_anchored = bool(chunk.anchors) and not chunk.is_at_end
        return (after_anchors if is_anchored else len(lines)), chunk.lines

    start = _find(lines, old, position, chunk.is_at_end)
    if start is not None:
        return start, chunk.lines
    if len(old) > 1 and chunk.lines[-1] == " ":  # the file's last newline, taken for a line
        start = _find(lines, old[:-1], position, chunk.is_at_end)
        if start is not None:
            return start, chunk.lines[:-1]
    raise ChunkNotFoundError("\n".join(old))


def _find_anchor(lines: Lines, anchor: str, position: int) -> int | None:
    """Find the line that `@@` names, or else one that holds that text."""
    found = _find(lines, [anchor], position, is_at_end=False)
    if found is not None:
        return found
    offset = lines.text.find(anchor, lines.offset(position))
    return lines.text.count("\n", 0, offset) if offset >= 0 else None


def _find(lines: Lines, wanted: list[str], position: int, is_at_end: bool) -> int | None:
    """Return the index of the first run of lines, from `position` on, that is the wanted one."""
    if is_at_end:
        position = max(position, len(lines) - len(wanted))
    for form in _FORMS:
        sought = _in_form(form, wanted)
        for start in range(position, len(lines), _SEARCHED_AT_ONCE):
            end = start + _SEARCHED_AT_ONCE + len(wanted) - 1
            block = _in_form(form, lines.between(start, end).removesuffix("\n").split("\n"))
            if (offset := block.find(sought)) >= 0:
                return start + block.count("\n", 0, offset)
    return None


def _in_form(form: Callable[[str], str], lines: list[str]) -> str:
    """Join lines with a break on either side, so that only whole lines match."""
    return "\n".join(["", *map(form, lines), ""])
