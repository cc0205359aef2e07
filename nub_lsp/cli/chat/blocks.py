"""How each thing in the transcript looks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.panel import Panel
from rich.rule import Rule
from rich.segment import Segment
from rich.text import Text

from nub_lsp.agent.api import TODO_MARKS
from nub_lsp.cli.chat.paint import plain
from nub_lsp.core.messages import Todo
from nub_lsp.core.prompt import ALWAYS_ALLOW, Prompt

_TODO_STYLES = {"pending": "", "in_progress": "bold", "done": "dim"}
_DIFF_HEADER = re.compile(r"^--- .*\n\+\+\+ .*(?=\n@@)", re.MULTILINE)
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan", "\\": "dim"}


@dataclass(frozen=True)
class Hanging:
    """A body whose rows all stand to the right of a sign."""

    sign: str
    body: RenderableType
    style: str = ""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        sign = Text(self.sign)
        inner = options.update(width=max(options.max_width - sign.cell_len, 2))
        for number, line in enumerate(console.render_lines(self.body, inner, pad=False)):
            lead = " " * sign.cell_len if number else self.sign
            yield from (Segment(lead, console.get_style(self.style or "none")), *line)
            yield Segment.line()


def user_message(text: str) -> Hanging:
    return Hanging("> ", plain(text, "bold"), "bold cyan")


def remark(text: str, style: str, sign: str = "  ") -> Hanging:
    return Hanging(sign, plain(text, style), style)


def warning(text: str) -> Hanging:
    return Hanging("warning: ", plain(text), "yellow")  # yellow is hard to read on white


def error(text: str) -> Hanging:
    return remark(text, "red", "error: ")


def divider(title: str) -> Rule:
    return Rule(plain(title, "dim"), style="dim", align="left")


def call(name: str, subject: str) -> Hanging:
    return Hanging("→ ", Text.assemble(plain(name, "bold"), " ", plain(subject)), "cyan")


def diff(text: str) -> Text:
    lines = text.removesuffix("\n").split("\n")
    coloured = Text("\n", tab_size=4).join(
        plain(line, _DIFF_STYLES.get(line[:1], "")) for line in lines
    )
    coloured.highlight_regex(_DIFF_HEADER, "dim default")
    return coloured


def verbatim(text: str, text_format: str) -> Text:
    return diff(text) if text_format == "diff" else plain(text.removesuffix("\n"))


def todos(items: Sequence[Todo]) -> Group:
    return Group(
        *(
            remark(item.text, _TODO_STYLES[item.status], f"  {TODO_MARKS[item.status]} ")
            for item in items
        )
    )


def prompt(asked: Prompt) -> Panel:
    """Draw a prompt whole, however long it is: what is approved must have been shown."""
    parts: list[RenderableType] = [plain(asked.title, "bold")]
    if asked.detail:
        parts.append(verbatim(asked.detail, asked.detail_format))
    if asked.rule:
        parts.append(plain(f"{ALWAYS_ALLOW} remembers {asked.rule}.", "dim"))
    if asked.kind == "question":
        options = enumerate(asked.choices[1:], 1)
        parts += [Hanging(f"{number}. ", plain(option), "cyan") for number, option in options]
    return Panel(Group(*parts), border_style="yellow" if asked.kind == "permission" else "cyan")
