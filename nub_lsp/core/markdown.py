"""Sets someone else's Markdown into a document of ours."""

import re
from collections.abc import Iterator

from nub_lsp.core.display import escape_controls, fenced
from nub_lsp.core.items import OutputItem

# What can reach beyond its own paragraph, or do more than style: HTML, fences, headings, images
# and link targets. Looking no closer means that no disagreement with a renderer can matter.
_STRUCTURE = re.compile(
    r"<[A-Za-z/!?]|```|~~~|\]\(|\]:|!\[|^[ \t>*+\d.)-]*(?:#|\$\$)|^[ \t>]*[=-]+\s*$", re.MULTILINE
)

_FENCE = re.compile(r"( *)(`{3,}+(?!.*`)|~{3,})(.*)")
_LIST_MARKERS = re.compile(r"[ \t]*(?:(?:[-+*]|\d+[.)])[ \t]+)*")
_HEADING = re.compile(r"#{1,6}[ \t]+(.+)")
_UNDERLINE = re.compile(r"[ \t]*(?:=+|-+)[ \t]*")
_INLINE = re.compile(
    r"""
    \\.                                               # escaped already
    | (?<!`)(?P<ticks>``?)(?!`) .+? (?<!`)(?P=ticks)(?!`)  # a code span
    | (?P<plain> \]\([^\s()`<\\]*\) | \$ )            # a link's plain target, or a dollar sign
    | (?P<active> ` | ~(?=~~) | <(?=[^\s=]) | !\[ | \][(:] )
    """,
    re.VERBOSE,
)


def quote_markdown(text: str) -> str:
    """Plain prose as it is; anything else in a block, to the letter."""
    return fenced(text, "markdown") if _STRUCTURE.search(text) else text.strip("\n")


def command_output(item: OutputItem) -> str:
    """Put what a command printed in a code block, unless it is one of nub's own headings."""
    is_from_nub = item.transient and item.format == "text"  # the output of `/run` is stored
    if is_from_nub and item.text.endswith(":") and "\n" not in item.text:
        return contained(f"**{item.text}**")
    return fenced(escape_controls(item.text), "diff" if item.format == "diff" else "")


def contained(text: str) -> str:
    """Keep text readable as Markdown, but with no heading, quote, image, HTML or open code block.

    Headings and quotes are how a transcript shows who speaks, and an image is fetched unasked.
    """
    lines = iter(escape_controls(text).split("\n"))
    # VS Code's preview reads `$` as mathematics, which can swallow the start of a code span.
    escape_dollars = "<" in text or "![" in text
    shown: list[str] = []
    for line in lines:
        if opening := _FENCE.fullmatch(line):
            shown.append(_code_block(opening, lines))
        elif _UNDERLINE.fullmatch(line) and shown and shown[-1].strip(" \t"):
            shown += ["", line]  # directly below text, it would make that a heading
        else:
            shown.append(_prose(line, escape_dollars))
    return "\n".join(shown)


def without_markup(line: str, escape_dollars: bool = False) -> str:
    """Escape the images and HTML of one line. Code spans and plain links stay as they are."""
    has_markup = "<" in line or "![" in line

    def escaped(found: re.Match[str]) -> str:
        if found["ticks"] and "|" in found[0] and has_markup:  # a table would cut this span in two
            return re.sub(r"[\\`<\[(:]", r"\\\g<0>", found[0])
        if found["plain"] and escape_dollars:
            return found[0].replace("$", "\\$")
        active = found["active"]
        return f"{active[:-1]}\\{active[-1]}" if active else found[0]

    return _INLINE.sub(escaped, line)


def _prose(line: str, escape_dollars: bool) -> str:
    rest = _LIST_MARKERS.sub("", line, count=1)
    markers = line.removesuffix(rest)
    if heading := _HEADING.fullmatch(rest):
        rest = f"**{heading[1].strip()}**"
    elif rest.startswith(("#", ">", "$$")):
        rest = f"\\{rest}"
    return markers + without_markup(rest, escape_dollars)


def _code_block(opening: re.Match[str], lines: Iterator[str]) -> str:
    """Take a block's lines and fence them anew, so that every renderer sees it end where we do."""
    indent, fence, language = opening.groups()
    code = []
    for line in lines:
        mark = line.strip()
        if mark.startswith(fence) and not mark.strip(fence[0]):
            break
        code.append(line.removeprefix(indent))
    block = fenced("\n".join(code), re.sub(r"[^\w+#.-].*", "", language.strip()))
    # An indent keeps the block in its list item, but four spaces could undo the fence.
    return "\n".join(indent[:3] + line for line in block.split("\n"))
