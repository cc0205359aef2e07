"""Takes a shell command apart with tree-sitter-bash."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import dropwhile, pairwise
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

MENDING_ROUNDS = 5  # one mended line can change how the next is read

# The parser misreads some of bash without an error, so only this much counts as understood.
_PLAIN_NODES = frozenset((
    "program", "list", "pipeline", "redirected_statement", "command", "command_name", "comment",
    "word", "number", "string", "string_content", "raw_string", "concatenation",
    "variable_assignment", "variable_name", "file_redirect", "file_descriptor",
))  # fmt: skip
_PLAIN_SIGNS = frozenset((
    "&&", "||", ";", "&", "|", "|&", '"', "=", "<", ">", ">>", ">|", ">&", "<&", "&>", "&>>",
))  # fmt: skip
# What bash expands, and the closing brackets at which the parser misplaces a word's end.
_UNCLEAR_IN_WORD = re.compile(r"[$`\\*?\[\]{}]|^~|[=:]~")
_UNCLEAR_ANYWHERE = re.compile(r"[^\S \t\n]|[\x00-\x08]|\\[ \t]")
_MISREAD_ZERO = re.compile(r"(?<![^\s;&|(])0+(?=[<>])")  # a descriptor, taken for a word
# The parser has its own idea of a name, by which `1=x` assigns and `_=x` does not.
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*(\[.*\])?\+?=", re.ASCII)
_SUBSTITUTION = re.compile(r"`([^`]*)`|\$\(([^()]*)\)")


class Part(NamedTuple):
    """One simple command."""

    source: str  # as written, with its leading assignments
    words: tuple[str, ...]  # unquoted, without them
    assigns: bool


@dataclass
class Script:
    parts: list[Part] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)  # by redirection
    writes: list[str] = field(default_factory=list)
    plain: bool = True  # the fields above are all that it does, to the letter


def parse(command: str) -> Script:
    """Return the simple commands and redirections in a command, and whether that is all of it."""
    mended = _MISREAD_ZERO.sub("", command.replace("\\\n", ""))
    # Mending can be wrong, as inside quotes and comments, so every reading is searched.
    readings = dict.fromkeys((_with_lines_ended(mended), mended, command))
    script = Script(plain=len(readings) == 1 and not _UNCLEAR_ANYWHERE.search(command))
    for reading in readings:
        root = _parser().parse(reading.encode(errors="replace")).root_node
        script.plain &= not root.has_error and _skips_nothing(root, reading)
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
    script.plain &= node.type in _PLAIN_NODES
    script.plain &= all(child.is_named or child.type in _PLAIN_SIGNS for child in node.children)
    script.plain = script.plain and _skips_nothing(node, _text(node))
    match node.type:
        case "command":
            _note_command(node, script)
        case "declaration_command" | "unset_command":
            script.parts.append(Part(_text(node), tuple(map(_unquoted, node.children)), False))
        case "variable_assignment":  # on its own, it changes what later commands mean
            script.plain &= node.parent is not None and node.parent.type == "command"
        case "file_redirect":
            _note_redirect(node, script)
        case "file_descriptor":
            script.plain &= _text(node).isdigit()
        case "word":
            script.plain &= not _UNCLEAR_IN_WORD.search(_text(node))
        case "string":
            script.plain &= not re.search(r"[$`\\]", _text(node))
        case "heredoc_body" | "expansion" if not _is_quoted_heredoc(node):
            # The parser sees no backticks in these.
            for found in _SUBSTITUTION.finditer(_text(node)):
                script.parts += parse(found[1] or found[2] or "").parts


def _note_command(node: "Node", script: Script) -> None:
    written = [child for child in node.named_children if "redirect" not in child.type]
    words = list(dropwhile(lambda word: _ASSIGNMENT.match(_text(word)), written))
    words += _words_after_redirects(node)
    source = " ".join(map(_text, written))
    assigns = words[:1] != written[:1]
    script.parts.append(Part(source, tuple(map(_unquoted, words)), assigns))
    script.plain &= bool(words)
    # The parser cuts some words in two, such as `A=#'b'`.
    script.plain &= all(a.end_byte < b.start_byte for a, b in pairwise(written))


def _skips_nothing(node: "Node", text: str) -> bool:
    """Tell whether a node's children hold all its text. They lack the `-` of `cat - 2>&1`."""
    pieces = "".join(map(_text, node.children))
    return not node.children or "".join(pieces.split()) == "".join(text.split())


def _note_redirect(node: "Node", script: Script) -> None:
    targets = node.children_by_field_name("destination")
    script.plain &= len(targets) <= 1
    operator = next((child.type for child in node.children if not child.is_named), "")
    if not targets or (operator in (">&", "<&") and _text(targets[0]).isdigit()):
        return
    script.plain &= operator not in (">&", "<&")  # bash expands such a name twice, quoted or not
    if (target := _unquoted(targets[0])) not in ("/dev/null", "/dev/stdout", "/dev/stderr"):
        (script.reads if operator == "<" else script.writes).append(target)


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
