"""Shows what a file has in place of the text that an edit did not find."""

import heapq
import re
from itertools import islice

from nub_lsp.tools.read import LINE_CHARACTERS, numbered
from nub_lsp.workspace.text.lines import Lines, each_line, split_lines

MAX_SHOWN_LINES = 30
MAX_SEARCHED_LINES = 1_000_000
CANDIDATES = 20
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


def nearest_text(text: str, old: str) -> str:
    """Return a message with the lines of `text` that are most like `old`, and how they differ."""
    from rapidfuzz import fuzz, process

    if not text:
        return "The file is empty."
    lines = Lines(text)
    wanted = split_lines(old)[:MAX_SHOWN_LINES]
    # Try the few places where its longest line fits best, and compare the whole at each.
    anchor = max(wanted, key=lambda line: len(line.strip()))
    searched = islice(each_line(text), MAX_SEARCHED_LINES)
    scored = process.extract_iter(_compared(anchor), map(_compared, searched), scorer=fuzz.ratio)
    fits = heapq.nlargest(CANDIDATES, scored, key=lambda fit: fit[1])
    starts = [max(index - wanted.index(anchor), 0) for _, _, index in fits]

    def window(start: int) -> list[str]:
        return list(islice(each_line(text, lines.offset(start)), len(wanted)))

    best = max(starts, key=lambda start: fuzz.ratio(_joined(window(start)), _joined(wanted)))
    shown = "\n".join(numbered(*line) for line in enumerate(window(best), best + 1))
    return f"{_difference(_joined(window(best)), old)}The nearest text is:\n{shown}"


def _compared(line: str) -> str:
    return line[:LINE_CHARACTERS].strip()


def _joined(lines: list[str]) -> str:
    return "".join(line[:LINE_CHARACTERS] for line in lines)


def _difference(real: str, old: str) -> str:
    """Name the difference if it is one that is hard to see."""
    if all(re.match(r"\s*\d+\t", line) for line in split_lines(old)):
        return "Leave out the line numbers. "
    if "\t" in real and "\t" not in old:
        return "The file has a tab there. "
    if "\t" in old and "\t" not in real:
        return "The file has spaces, not a tab, there. "
    if old.translate(_STRAIGHT_QUOTES) in real.translate(_STRAIGHT_QUOTES):
        return "Curly and straight quotes differ. "
    if "".join(old.split()) in "".join(real.split()):
        return "Only whitespace differs. "
    return ""
