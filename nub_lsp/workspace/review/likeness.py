"""Tells a formatter's work from a person's, and an edited change from one that is gone."""

import re
from collections import Counter

from nub_lsp.workspace.text.lines import each_line

MAX_COMPARED = 20_000  # characters; the cost of a comparison grows with the square of this
MAX_REFORMATTED = 1_000_000  # characters; a longer text is taken for data, and not for code
SIMILAR = 0.5

_WORD = re.compile(r"\w+")
_LAYOUT = re.compile(r"""[\s(),;'"\\]+""")
_SPACING = re.compile(r"\\\n|[\s;]+")
_OPTIONAL_PUNCTUATION = re.compile(r",(?=[)\]}]|$)|\((?!\))|(?<!\()\)")


def skeleton(text: str) -> str:
    """Return a text without any character that a formatter adds, removes or exchanges.

    A vast text is returned as it is.
    """
    return _LAYOUT.sub("", text) if len(text) <= MAX_REFORMATTED else text


def squeezed(text: str) -> str:
    """Return a text without its spacing, and with one kind of quotes."""
    return _SPACING.sub("", text).replace("'", '"')


def is_reformatted(one: str, other: str) -> bool:
    """Tell whether two texts differ only in spacing, quotes, brackets and trailing punctuation."""
    if max(len(one), len(other)) > MAX_REFORMATTED:
        return one == other
    return _open_brackets(one) == _open_brackets(other) and _normalised(one) == _normalised(other)


def similarity(one: str, other: str) -> float:
    """Return a number from 0, for texts with nothing in common, to 1."""
    from rapidfuzz.distance import Indel

    return Indel.normalized_similarity(skeleton(one[:MAX_COMPARED]), skeleton(other[:MAX_COMPARED]))


def has_trace(text: str, old: str, new: str) -> bool:
    """Tell whether a text still holds something of the change from `old` to `new`."""
    text, old, new = (each[:MAX_COMPARED] for each in (text, old, new))
    if (_lines(new) - _lines(old)) & _lines(text):
        return True
    added = _words(new) - _words(old)
    still_there = added & (_words(text) - _words(old))
    if added and still_there.total() * 3 >= added.total():
        return True
    return similarity(text, new) >= max(SIMILAR, similarity(text, old))


def count_passages(passage: str, text: str) -> int:
    """Count how often some whole lines occur in a text, whatever their spacing."""
    if max(len(passage), len(text)) > MAX_REFORMATTED:
        return text.count(passage)
    wanted = _fenced_skeletons(passage)
    return _fenced_skeletons(text).count(wanted) if wanted else 0


def _fenced_skeletons(text: str) -> str:
    """Put newlines around each line's skeleton, so that only whole lines can match."""
    return "".join(f"\n{line}\n" for line in map(skeleton, each_line(text)) if line)


def _normalised(text: str) -> str:
    return _OPTIONAL_PUNCTUATION.sub("", squeezed(text))


def _open_brackets(text: str) -> int:
    return text.count("(") - text.count(")")


def _words(text: str) -> Counter[str]:
    return Counter(_WORD.findall(text))


def _lines(text: str) -> set[str]:
    return {line.strip() for line in each_line(text) if _WORD.search(line)}
