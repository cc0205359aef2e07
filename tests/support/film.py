"""Draws the screens of a terminal program as pictures, or as the frames of a GIF."""

from functools import cache
from pathlib import Path

from PIL import Image, ImageColor, ImageDraw, ImageFont
from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

IMAGES = Path(__file__).parents[2] / "docs/images"
FONT_SIZE = 15
CELL_WIDTH = 9
CELL_HEIGHT = 19
CAPTION_HEIGHT = 30
INK = (224, 226, 234)
PAPER = (20, 22, 27)
ACCENT = (252, 224, 148)
ANSI_COLOURS = (
    "#2c2e33",
    "#f08c8c",
    "#9ad6a0",
    "#e8c878",
    "#8ab8f0",
    "#d4a0e8",
    "#80d4d8",
    "#e0e2ea",
)
THEME = TerminalTheme(PAPER, INK, [ImageColor.getrgb(each) for each in ANSI_COLOURS])


def picture_of(terminal):
    """Draw what the terminal shows now, with its cursor."""
    facts = terminal.tmux("display", "-p", "#{pane_width} #{pane_height} #{cursor_x} #{cursor_y}")
    columns, rows, *cursor = map(int, facts.split())
    picture = Image.new("RGB", _corner(columns, rows), PAPER)
    console = Console()
    for row, line in enumerate(Text.from_ansi(terminal.screen("-e", "-N")).split()):
        for column, character in enumerate(line.plain):
            style = line.get_style_at_offset(console, column)
            picture.paste(_cell(character, style), _corner(column, row))
    left, top = _corner(*cursor)
    picture.paste(ACCENT, (left, top, left + 2, top + CELL_HEIGHT))
    return picture


class Film:
    """Each frame stays for as long as it is told to, so a slow machine sets the same pace."""

    def __init__(self, terminal):
        self.caption = ""
        self._terminal = terminal
        self._frames = []
        self._milliseconds = []

    def shoot(self, milliseconds):
        """Add what the terminal shows now, under the caption."""
        picture = picture_of(self._terminal)
        frame = Image.new("RGB", (picture.width, CAPTION_HEIGHT + picture.height), ACCENT)
        frame.paste(picture, (0, CAPTION_HEIGHT))
        ImageDraw.Draw(frame).text((CELL_WIDTH, 6), self.caption, PAPER, _font(bold=True))
        self._frames.append(frame)
        self._milliseconds.append(milliseconds)

    def save(self, path):
        first, *others = self._frames
        first.save(path, save_all=True, append_images=others, duration=self._milliseconds, loop=0)


@cache
def _cell(character, style):
    ink = style.color.get_truecolor(THEME).hex if style.color else INK
    paper = style.bgcolor.get_truecolor(THEME, foreground=False).hex if style.bgcolor else PAPER
    if style.reverse:
        ink, paper = paper, ink
    cell = Image.new("RGB", (CELL_WIDTH, CELL_HEIGHT), paper)
    ImageDraw.Draw(cell).text((0, 0), character, ink, _font(style.bold))
    return cell


@cache
def _font(bold):
    return ImageFont.truetype(
        "DejaVuSansMono-Bold.ttf" if bold else "DejaVuSansMono.ttf", FONT_SIZE
    )


def _corner(column, row):
    return column * CELL_WIDTH, row * CELL_HEIGHT
