"""Turns rich's renderables into the rows of a terminal."""

import io
import os
import re
from itertools import groupby
from typing import NamedTuple

from rich.cells import cell_len
from rich.color import ColorSystem
from rich.console import Console, RenderableType
from rich.segment import Segment
from rich.text import Text
from rich.theme import Theme

from nub_lsp.core.display import escape_controls

_STYLE = re.compile("\x1b\\[[0-9;]*m")
# Only the terminal's own palette and no backgrounds, so that light and dark themes both work.
_THEME = Theme({"markdown.code": "cyan", "markdown.h1": "bold underline", "markdown.h2": "bold"})
_CONSOLE = Console(file=io.StringIO(), theme=_THEME, markup=False, emoji=False, highlight=False)


class Unbroken(NamedTuple):
    """Text that the terminal itself wraps, so that an address in it can be clicked or copied."""

    text: Text

    def __rich__(self) -> Text:
        return self.text


def plain(text: str, style: str = "") -> Text:
    """Wrap someone else's text, with its controls spelt out, as rich would drop some unseen."""
    return Text(escape_controls(text), style, tab_size=4)


def rows(renderable: RenderableType, width: int) -> list[str]:
    """Render to rows of this width. Their only escape sequences are our own styles."""
    if isinstance(renderable, Unbroken):
        width = max(width, renderable.text.cell_len)
    options = _CONSOLE.options.update(width=width)
    lines = _CONSOLE.render_lines(renderable, options, pad=False)
    return [_row(line) for line in lines]


def width_of(row: str) -> int:
    return cell_len(_STYLE.sub("", row))


def _row(line: list[Segment]) -> str:
    runs = [
        (style, escape_controls("".join(segment.text for segment in run)))
        for style, run in groupby(line, lambda segment: segment.style)
    ]
    # Padding would be copied along with the text, and wrap when the window shrinks.
    while runs and not runs[-1][1].strip():
        runs.pop()
    if runs:
        last_style, last_text = runs.pop()
        runs.append((last_style, last_text.rstrip()))
    colours = None if os.environ.get("NO_COLOR") else ColorSystem.STANDARD
    return "".join(
        style.render(text, color_system=colours) if style else text for style, text in runs
    )
