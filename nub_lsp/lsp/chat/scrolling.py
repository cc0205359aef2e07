"""Makes the view follow the answer in Helix, which scrolls only when a key is pressed.

A view stays with the text at its top, and moves to the end of that text if it is deleted. So an
edit that deletes the lines above the last screenful and inserts them again, just before where
they were, changes nothing but the view. Whoever has scrolled further up is left in peace.
"""

import contextlib
import os
from dataclasses import dataclass

from nub_lsp.lsp.edits import Edits
from nub_lsp.lsp.standard import Position, Range
from nub_lsp.lsp.text import Text

MARGIN = 8  # rows for the status line and `scrolloff`; columns for the gutter


@dataclass(frozen=True)
class View:
    rows: int
    columns: int

    @classmethod
    def to_scroll(cls) -> "View | None":
        """Half of the editor's terminal, if its set-up asks for scrolling."""
        if os.environ.get("NUB_SCROLL_CHAT") != "1":
            return None
        columns, rows = 0, 0
        with contextlib.suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
            columns, rows = os.get_terminal_size(terminal.fileno())
        return cls(max((rows or 24) - MARGIN, 4), max((columns or 80) // 2 - MARGIN, 20))

    def top(self, text: Text) -> int:
        """The first line of the last screenful."""
        line, room = len(text.lines) - 1, self.rows
        while line > 0 and (room := room - 1 - len(text.lines[line - 1]) // self.columns) >= 0:
            line -= 1
        return line

    def scroll(self, text: Text, changed: int, end: int) -> Edits:
        """Takes a view that showed the line `changed` to the last screenful, or to line `end`."""
        first, top = max(changed - self.rows - MARGIN, 1), min(self.top(text), end)
        if top <= first:
            return []
        before = Position(
            line=first - 1, character=text.width(text.lines[first - 1].rstrip("\r\n"))
        )
        lines = Range(start=Position(line=first, character=0), end=Position(line=top, character=0))
        moved = "\n" + "".join(text.lines[first:top]).removesuffix("\n")
        return [(Range(start=before, end=before), moved), (lines, "")]
