"""Renders Markdown for the terminal, also while it is still arriving."""

import html
import re
from collections import Counter
from typing import ClassVar

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich import box, markdown
from rich.console import Console, ConsoleOptions, RenderResult
from rich.padding import Padding
from rich.segment import Segment, SegmentLines, Segments
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from nub_lsp.cli.chat.paint import plain
from nub_lsp.core.display import escape_controls

# A list or code block with more lines than this is printed in parts, as it arrives.
LONG_BLOCK = 12
PREVIEW_SIZE = 6000
_CONTAINERS = ("bullet_list", "ordered_list", "blockquote", "table")
_UNSHOWN = re.compile(r"(```|~~~).*|^\W*\d+[.)]", re.MULTILINE)  # a language, an item's number

# Rich shows nothing of HTML, link definitions or an image's address, so they stay text.
_PARSER = (
    MarkdownIt("commonmark", {"html": False})
    .enable(["strikethrough", "table"])
    .disable(["reference", "image"])
)


class _Heading(markdown.Heading):
    LEVEL_ALIGN: ClassVar = {}  # rich would centre the first level


class _Rule(markdown.MarkdownElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Text("· · ·", "dim")


class _Code(markdown.CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = Syntax("", self.lexer_name, theme="ansi_dark").highlight(self.text.plain)
        code.remove_suffix("\n")
        code.justify, code.no_wrap = None, False
        yield Padding(code, (0, 0, 0, 2))


class _Table(markdown.TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            assert isinstance(table, Table)
            table.box, table.show_edge = box.SIMPLE_HEAD, False
            for column in table.columns:
                column.overflow = "fold"
            yield table


class Prose(markdown.Markdown):
    """Markdown that is shown as its source if rendering would lose any of its text."""

    elements: ClassVar = {
        **markdown.Markdown.elements,
        "heading_open": _Heading,
        "hr": _Rule,
        "fence": _Code,
        "code_block": _Code,
        "table_open": _Table,
    }

    def __init__(self, source: str) -> None:
        super().__init__("", hyperlinks=False)  # a link shows where it leads
        self._source = escape_controls(source)
        self.parsed = _PARSER.parse(self._source)
        for token in self.parsed:
            for child in token.children or ():
                if child.type == "softbreak":
                    child.type = "hardbreak"
            if token.type == "inline":
                _mark_false_prompts(token.children or [])

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        rendered = super().__rich_console__(console, options)
        parts = (part for part in rendered if isinstance(part, Segment))
        # Rich puts a blank line before a list, quote or table even where nothing precedes it.
        if self.parsed and self.parsed[0].type.startswith(_CONTAINERS):
            next(parts, None)
        lines = console.render_lines(Segments(parts), options, pad=False)
        shown = "".join(segment.text for line in lines for segment in line)
        # Rich drops what has no room and Markdown a row's extra cells, without a sign of it.
        expected = html.unescape(_UNSHOWN.sub("", self._source))
        if _letters(expected) <= _letters(shown):
            yield SegmentLines(lines, new_lines=True)
        else:
            yield plain(self._source.strip("\n"))


class MarkdownStream:
    """Hands out each part of a reply once no later text can change its look.

    What has been printed to the scrollback cannot be changed.
    """

    def __init__(self) -> None:
        self._source = ""
        self._gap = True  # False while the rest continues a block of which a part is out

    def feed(self, text: str) -> list[tuple[Prose, bool]]:
        """Add text. Return the parts that are now final, and whether a gap precedes each."""
        self._source += text
        parts = []
        while "\n" in text and (part := self._settle()):
            parts.append(part)
        return parts

    def preview(self) -> list[tuple[Prose, bool]]:
        return self._parts(self._source[-PREVIEW_SIZE:])

    def finish(self) -> list[tuple[Prose, bool]]:
        parts = self._parts(self._source)
        self._source = ""
        self._gap = True
        return parts

    def _parts(self, source: str) -> list[tuple[Prose, bool]]:
        return [(Prose(source), self._gap)] if source.strip() else []

    def _settle(self) -> tuple[Prose, bool] | None:
        """Cut the first final part off the source, if there is one."""
        # Half a line can still become anything: `1` may go on as an item of the list above.
        *lines, unfinished = self._source.split("\n")
        tokens = _PARSER.parse(escape_controls("\n".join([*lines, ""])))
        blocks = _first_lines(tokens, level=0)
        items = _first_lines(tokens, level=1)
        reopening = []
        if len(blocks) > 1:
            cut = blocks[1]
        elif not blocks or len(lines) - blocks[0] <= LONG_BLOCK:
            return None
        elif tokens[0].type == "fence" and tokens[0].content.count("\n") > LONG_BLOCK:
            cut = blocks[0] + tokens[0].content.count("\n")  # its last line stays
            reopening = [lines[blocks[0]]]
        elif tokens[0].type.endswith("list_open") and len(items) > 1:
            cut = items[-1]
        else:
            return None
        part = Prose("\n".join([*lines[:cut], ""])), self._gap
        self._source = "\n".join([*reopening, *lines[cut:], unfinished])
        self._gap = len(blocks) > 1
        return part


def _mark_false_prompts(tokens: list[Token]) -> None:
    """Put a backslash before a `>` that starts a line, as that is how the user's messages look."""
    at_start = True
    for token in tokens:
        if at_start and token.content.lstrip().startswith(">"):
            token.content = f"\\{token.content}"
        at_start = token.type == "hardbreak" or (at_start and not token.content.strip())


def _letters(text: str) -> Counter[str]:
    return Counter(filter(str.isalnum, text))


def _first_lines(tokens: list[Token], level: int) -> list[int]:
    return [token.map[0] for token in tokens if token.level == level and token.map]
