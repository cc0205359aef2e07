"""Makes the view follow the answer in Helix, which scrolls only when a key is pressed.

A view stays with the text at its top. If that text is deleted, it goes to where the text was; if
replaced, to the start of the replacement. So edits that put the same text back change nothing but
the view. Whoever has scrolled further up than they reach is left in peace.
"""

import os

from nub_lsp.lsp.buffers.apply import Edits
from nub_lsp.lsp.buffers.text import Text
from nub_lsp.lsp.rpc.params import Position, Range
from nub_lsp.platform.terminal import terminal_size

MARGIN = 8  # rows for the status line and `scrolloff`; columns for the gutter


class Scrolling:
    def __init__(self) -> None:
        self._is_wanted = os.environ.get("NUB_SCROLL_CHAT") == "1"
        self._unseen: int | None = None  # the first line that changed since the last scroll
        self._top: int | None = None  # where the view was last put

    @property
    def padding(self) -> str:
        """Blank lines to open the document with, as no edit moves a view off the very top."""
        return "\n" * _view()[0] if self._is_wanted else ""

    def opened(self) -> None:
        self._top = None

    def changed(self, line: int) -> None:
        self._unseen = line if self._unseen is None else min(line, self._unseen)
        if line < (self._top or 0):  # the text that held the view may be gone
            self._top = None

    def plan(self, text: Text, divider: int) -> Edits:
        """Return edits that take the view to the last screenful."""
        if not self._is_wanted or self._unseen is None:
            return []
        top = _last_screenful(text, divider)
        planned = []
        first = max(self._unseen - _view()[0] - MARGIN, 1)
        if first < top and top != self._top:
            before = _end_of(text, first - 1)
            moved = text.lines(first, top)
            planned.append((Range(start=before, end=before), "\n" + moved.removesuffix("\n")))
            planned.append((Range(start=_start_of(first), end=_start_of(top)), ""))
        if self._top is None or top < self._top:  # the text has shrunk, so the view may be too low
            same = text.lines(top, divider + 1).rstrip("\r\n")
            planned.append((Range(start=_start_of(top), end=_end_of(text, divider)), same))
        return planned

    def done(self, text: Text, divider: int) -> None:
        if self._is_wanted and self._unseen is not None:
            self._unseen = None
            self._top = _last_screenful(text, divider)


def _view() -> tuple[int, int]:
    """Return the rows and columns of half of the editor's terminal."""
    columns, rows = terminal_size()
    return max((rows or 24) - MARGIN, 4), max((columns or 80) // 2 - MARGIN, 20)


def _last_screenful(text: Text, divider: int) -> int:
    """Return the line that is at the top when the end of the text is in sight."""
    room, columns = _view()
    line = text.line_count - 1
    while line > 1:
        room -= 1 + len(text.line(line - 1)) // columns
        if room < 0:
            break
        line -= 1
    return min(line, divider)


def _start_of(line: int) -> Position:
    return Position(line=line, character=0)


def _end_of(text: Text, line: int) -> Position:
    return Position(line=line, character=text.width_of(line))
