"""Draws the screens of a terminal program as the frames of a GIF."""

from functools import cache

from PIL import Image, ImageDraw, ImageFont
from rich.console import Console
from rich.text import Text

FONT_SIZE = 15
CELL_WIDTH = 9
CELL_HEIGHT = 19
CAPTION_HEIGHT = 36
INK = "#e0e2ea"
PAPER = "#14161b"
ACCENT = "#fce094"


class Film:
    """Each frame stays for as long as it is told to, so a slow machine makes the same film."""

    def __init__(self, terminal, columns, rows):
        self.caption = ""
        self._terminal = terminal
        self._size = (columns * CELL_WIDTH, rows * CELL_HEIGHT + CAPTION_HEIGHT)
        self._console = Console()
        self._frames = []
        self._milliseconds = []

    def shoot(self, milliseconds):
        """Add what the terminal shows now, under the caption."""
        frame = Image.new("RGB", self._size, PAPER)
        pen = ImageDraw.Draw(frame)
        pen.rectangle((0, 0, frame.width, CAPTION_HEIGHT - 6), ACCENT)
        pen.text((CELL_WIDTH, 6), self.caption, PAPER, _font(bold=True))
        for row, line in enumerate(Text.from_ansi(self._terminal.screen("-e", "-N")).split()):
            for column, character in enumerate(line.plain):
                style = line.get_style_at_offset(self._console, column)
                frame.paste(_cell(character, style), _corner(column, row))
        cursor = self._terminal.tmux("display", "-p", "#{cursor_x} #{cursor_y}")
        left, top = _corner(*map(int, cursor.split()))
        pen.rectangle((left, top, left + 1, top + CELL_HEIGHT - 1), ACCENT)
        self._frames.append(frame)
        self._milliseconds.append(milliseconds)

    def save(self, path):
        first, *others = self._frames
        first.save(path, save_all=True, append_images=others, duration=self._milliseconds, loop=0)


@cache
def _cell(character, style):
    ink = style.color.get_truecolor().hex if style.color else INK
    paper = style.bgcolor.get_truecolor(foreground=False).hex if style.bgcolor else PAPER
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
    return column * CELL_WIDTH, CAPTION_HEIGHT + row * CELL_HEIGHT
