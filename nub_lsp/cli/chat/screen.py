"""The terminal: a transcript that scrolls away as any output does, and a footer that is redrawn."""

import contextlib
import math
import sys
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from prompt_toolkit import ANSI, Application
from prompt_toolkit.filters import Condition
from prompt_toolkit.layout import ConditionalContainer, Container, FormattedTextControl, Window
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.styles import Style
from rich.console import Group, RenderableType

from nub_lsp.cli.chat import paint

REMEMBERED_BLOCKS = 300  # more than a screen holds
_STYLE = Style.from_dict(
    {
        "sign": "ansicyan bold",
        "placeholder": "dim",
        "completion-menu": "bg:default fg:default",
        "completion-menu.completion.current": "bg:default fg:default reverse",
        "completion-menu.meta.completion": "bg:default fg:default dim",
        "completion-menu.meta.completion.current": "bg:default fg:default nodim",
        "scrollbar.background": "bg:default",
    }
)


class _Output(Vt100_Output):
    in_frame = False

    def flush(self) -> None:
        # One write a frame: no flicker, and no moment in which a paste would not be bracketed.
        if not self.in_frame:
            super().flush()

    def erase_down(self) -> None:
        # Erasing from the top left corner makes tmux copy the screen into the scrollback.
        self.write_raw("\r\x1b[K\x1b[C\x1b[J\r")


@dataclass
class _Printed:
    """A block in the scrollback, with the widths of its rows, to wrap it anew after a resize."""

    block: RenderableType
    widths: list[int]


class Screen:
    """Prints blocks into the scrollback, above a footer that prompt_toolkit draws.

    prompt_toolkit's own way to print above a prompt leaves raw mode, which echoes keys.
    """

    def __init__(self) -> None:
        # Asking where the cursor is would cost a round trip for every frame.
        self._output = _Output(sys.stdout, _Output.from_pty(sys.stdout).get_size, enable_cpr=False)
        self.app: Application[None] = Application(
            output=self._output,
            style=_STYLE,
            color_depth=ColorDepth.from_env() or ColorDepth.DEPTH_4_BIT,
            erase_when_done=True,
            min_redraw_interval=1 / 30,
            before_render=lambda _: self._begin_frame(),
            after_render=lambda _: self._end_frame(),
        )
        self.app.ttimeoutlen = self.app.timeoutlen = 0.05  # tells Esc from Alt
        self.block_count = 0  # of all that have been given to `print`
        self._waiting: deque[RenderableType] = deque()
        self._printed: deque[_Printed] = deque(maxlen=REMEMBERED_BLOCKS)
        # The width of each of the footer's rows down to the cursor, where the last one ends.
        self._footer_widths: list[int] = []
        self._width = self.width

    @property
    def width(self) -> int:
        return self._output.get_size().columns

    @property
    def height(self) -> int:
        return self._output.get_size().rows

    def print(self, block: RenderableType, *, gap: bool = True) -> None:
        """Print a block with the next frame. `gap` puts a blank line before it."""
        self.block_count += 1
        self._waiting.append(Group("", block) if gap else block)
        self.app.invalidate()

    def print_now(self) -> None:
        if self._waiting:
            self.app.renderer.erase()
        while self._waiting:
            self._write(self._remember(self._waiting.popleft()))
        self._output.flush()

    def send_control(self, sequence: str) -> None:
        """Write a control sequence that draws nothing, such as the bell."""
        with contextlib.suppress(OSError):  # the terminal may be gone
            self._output.write_raw(sequence)
            self._output.flush()

    def forget(self) -> None:
        """Stop keeping track of the rows above the footer, as something else has drawn there."""
        self._printed.clear()

    def pane(self, content: Callable[[], RenderableType | None], share: float) -> Container:
        """Return a part of the footer that takes up to `share` of the height, and shows its end."""

        @lru_cache(maxsize=1)
        def rows(_frame: int) -> list[str]:
            block = content()
            limit = max(int(self.height * share), 1)
            return paint.rows(block, self.width)[-limit:] if block else []

        control = FormattedTextControl(lambda: ANSI("\n".join(rows(self.app.render_counter))))
        is_shown = Condition(lambda: bool(rows(self.app.render_counter)))
        return ConditionalContainer(Window(control, dont_extend_height=True), is_shown)

    def _begin_frame(self) -> None:
        self._output.in_frame = True
        if self._width != self.width:
            self._width = self.width
            self._rewrap()
        self.print_now()

    def _end_frame(self) -> None:
        self._output.in_frame = False
        self._output.flush()
        if drawn := self.app.renderer.last_rendered_screen:
            cursor = drawn.get_cursor_position(self.app.layout.current_window)
            self._footer_widths = []
            for y in range(cursor.y):
                inked = [x for x, cell in drawn.data_buffer[y].items() if cell.char != " "]
                self._footer_widths.append(max(inked, default=-1) + 1)
            self._footer_widths.append(cursor.x + 1)

    def _rewrap(self) -> None:
        """Replace what is in sight, which the terminal has just broken at its new edge."""
        self.app.renderer.erase()  # goes up by as many rows as the footer used to have
        widths = [width for each in self._printed for width in each.widths] + self._footer_widths
        taken = sum(max(math.ceil(width / self._width), 1) for width in widths)
        self._output.cursor_up(min(taken - len(self._footer_widths), self.height))
        self._output.erase_down()
        rows: list[str] = []
        for each in reversed(self._printed):
            if len(rows) >= self.height:
                break
            again = paint.rows(each.block, self._width)
            each.widths = list(map(paint.width_of, again))
            rows = again + rows
        self._write(rows[-self.height :])

    def _remember(self, block: RenderableType) -> list[str]:
        rows = paint.rows(block, self.width)
        self._printed.append(_Printed(block, list(map(paint.width_of, rows[-self.height * 2 :]))))
        return rows

    def _write(self, rows: list[str]) -> None:
        self._output.write_raw("".join(f"{row}\r\n" for row in rows))
