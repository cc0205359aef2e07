"""Finds the `nub:` comments in a text, whatever its language."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from nub_lsp.workspace.text.lines import split_lines

MAX_LINE_CHARACTERS = 2_000

_COMMENT = r"""
       (?:(?:^|(?<=\s))(?:\#+|//+!?|--+|;+|%+|!|\.\.)  # to the end of the line, after any code
        | ^\s*(?:\*|(?i:rem)\s|::|["'](?!.*["']))       # the same, but only on a line of its own
       )\s*nub:\s*(?P<line>\S.*?)\s*$
     | (?:\{?/\*+|<!--|\(\*|\{-|\{\#|<%\#|--\[\[|\#\|)
       \s*nub:\s*(?P<block>\S.*?)\s*(?:\*+/\}?|-->|\*\)|-\}|\#\}|%>|\]\]|\|\#)"""


class Comment(NamedTuple):
    line: int  # from 0
    source: str  # with its delimiters
    instruction: str


def comment_on(number: int, line: str) -> Comment | None:
    """Return the `nub:` comment on this line, if it has one."""
    if "nub:" not in line or len(line) >= MAX_LINE_CHARACTERS:
        return None
    found = re.search(_COMMENT, line.rstrip("\r\n"), re.VERBOSE)
    return Comment(number, found[0].strip(), found["line"] or found["block"]) if found else None


def comments_in(text: str) -> Iterator[Comment]:
    number = counted_to = 0
    for found in re.finditer(r"nub:.*", text):
        start = text.rfind("\n", 0, found.start()) + 1
        number += text.count("\n", counted_to, start)
        counted_to = start
        if comment := comment_on(number, text[start : found.end()]):
            yield comment


def without_comment(line: str, comment: Comment) -> str:
    """Return a line without its comment, or nothing if it holds no more than that."""
    code, _, rest = line.rpartition(comment.source)
    line = code.rstrip() + rest if code.strip() else code + rest.lstrip(" \t")
    return line if line.strip() else ""


def split_off_comments(text: str) -> tuple[list[str], str]:
    """Return a text's comments, each as a line of its own, and the text without them."""
    comments = []
    lines = split_lines(text)
    for number, line in enumerate(lines):
        if comment := comment_on(number, line):
            indent = line.removesuffix(line.lstrip())
            comments.append(f"{indent}{comment.source}\n")
            lines[number] = without_comment(line, comment)
    return comments, "".join(lines)
