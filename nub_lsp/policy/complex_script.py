"""Finds the simple commands and redirections in any shell command, with tree-sitter-bash.

The parser misreads some of bash without an error, so this only serves the deny lists.
"""

import re
import shlex
from collections.abc import Iterator
from functools import cache
from itertools import dropwhile, pairwise
from typing import TYPE_CHECKING

from nub_lsp.policy.script import Part, Script

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

MENDING_ROUNDS = 5  # one mended line can change how the next is read

_MISREAD_ZERO = re.compile(r"(?<![^\s;&|(])0+(?=[<>])")  # a descriptor, taken for a word
# The parser has its own idea of a name, by which `1=x` assigns and `_=x` does not.
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*(\[.*\])?\+?=", re.ASCII)
_SUBSTITUTION = re.compile(r"`([^`]*)`|\$\(([^()]*)\)")


def search(command: str) -> Script:
    """Return all that the command may do, as far as it can be read."""
    mended = _MISREAD_ZERO.sub("", command.replace("\\\n", ""))
    script = Script(plain=False)
    # Mending can be wrong, as inside quotes and comments, so every reading is searched.
    for reading in dict.fromkeys((_with_lines_ended(mended), mended, command)):
        root = _parser().parse(reading.encode(errors="replace")).root_node
        for node in _descend(root):
            _note(node, script)
    return script


def _with_lines_ended(command: str) -> str:
    """Put a semicolon where the parser reads past a line's end, as it can after `a | b | c`."""
    text = bytearray(command.encode(errors="replace"))
    for _ in range(MENDING_ROUNDS):
        ends = sorted(_missed_line_ends(bytes(text)), reverse=True)
        if not ends:
            break
        for end in ends:
            text[end:end] = b";"
    return text.decode(errors="replace")


def _missed_line_ends(text: bytes) -> Iterator[int]:
    for node in _descend(_parser().parse(text).root_node):
        if node.type in ("command", "file_redirect", "redirected_statement"):
            for a, b in pairwise(child for child in node.children if child.type != "comment"):
                if b"\n" in text[a.end_byte : b.start_byte]:
                    yield a.end_byte


@cache
def _parser() -> "Parser":
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


def _descend(root: "Node") -> Iterator["Node"]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += reversed(node.named_children)


def _note(node: "Node", script: Script) -> None:
    """Add what one node of the tree does to the script."""
    match node.type:
        case "command":
            written = [child for child in node.named_children if "redirect" not in child.type]
            words = list(dropwhile(lambda word: _ASSIGNMENT.match(_text(word)), written))
            words += _words_after_redirects(node)
            script.parts.append(Part(" ".join(map(_text, written)), tuple(map(_unquoted, words))))
        case "declaration_command" | "unset_command":
            script.parts.append(Part(_text(node), tuple(map(_unquoted, node.children))))
        case "file_redirect":
            _note_redirect(node, script)
        case "heredoc_body" | "expansion" if not _is_quoted_heredoc(node):
            # The parser sees no backticks in these.
            for found in _SUBSTITUTION.finditer(_text(node)):
                script.parts += search(found[1] or found[2] or "").parts


def _note_redirect(node: "Node", script: Script) -> None:
    targets = node.children_by_field_name("destination")
    operator = next((child.type for child in node.children if not child.is_named), "")
    if targets and not (operator in (">&", "<&") and _text(targets[0]).isdigit()):
        script.note_redirection(_unquoted(targets[0]), is_input=operator == "<")


def _words_after_redirects(command: "Node") -> list["Node"]:
    """Return words such as the `push` of `git >log push`, which the parser takes for a target."""
    statement: Node | None = command
    while statement and statement.type != "redirected_statement":
        statement = statement.parent
    if statement is None:
        return []
    redirects = statement.children_by_field_name("redirect")
    return [word for each in redirects for word in each.children_by_field_name("destination")[1:]]


def _is_quoted_heredoc(node: "Node") -> bool:
    siblings = node.parent.children if node.parent else []
    return any(each.type == "heredoc_start" and _text(each)[0] in "'\"\\" for each in siblings)


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _unquoted(node: "Node") -> str:
    # The $ of $'…' and $"…" goes, but none that stands inside single quotes.
    text = re.sub(r"('[^']*')|\$(?=['\"])", r"\1", _text(node))
    try:
        return " ".join(shlex.split(text))
    except ValueError:
        return text
