"""Finds definitions and uses of a name in one file's syntax tree, with no language server."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from nub_lsp.context.symbols import LANGUAGES, grammar

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_PARSED_BYTES = 1_000_000
_METHOD_TYPES = ("function_definition", "method_definition", "method_declaration")
_CONSTRUCTORS = (b"__init__", b"__new__", b"constructor")


class Occurrence(NamedTuple):
    """A name at one place in a file."""

    path: Path
    name: str
    line: int  # from 0
    prefix: str  # the text before it on its line
    containers: tuple[str, ...] = ()  # of a definition: the classes and functions around it
    outline: bytes = b""  # of a definition: its text without the bodies of functions


def has_grammar(path: Path) -> bool:
    return path.suffix.lower() in LANGUAGES


def whole_word(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w$]){re.escape(name)}(?![\w$])")


def has_syntax_errors(path: Path, text: str) -> bool:
    root = _parse(path, text.encode(errors="replace"))
    return root is not None and root.has_error


def definitions(path: Path, text: str) -> list[Occurrence]:
    """List what a file defines, from top to bottom. Without a grammar for it, that is nothing."""
    from tree_sitter import QueryCursor

    source = text.encode(errors="replace")
    if not (root := _parse(path, source)):
        return []
    _, query = grammar(LANGUAGES[path.suffix.lower()])
    nodes = {}  # each definition by its name's node
    for _, captures in QueryCursor(query).matches(root):
        kind = next((key for key in captures if key.startswith("definition")), None)
        if kind and "name" in captures:
            nodes[captures["name"][0]] = captures[kind][0]

    found = []
    around: list[tuple[int, str]] = []  # where each enclosing definition ends, and its name
    for name_node in sorted(nodes, key=lambda node: node.start_byte):
        start = name_node.start_byte
        around = [each for each in around if each[0] > start]
        name = source[start : name_node.end_byte].decode(errors="replace")
        line, column = name_node.start_point
        prefix = source[start - column : start].decode(errors="replace")
        containers = tuple(container for _, container in around)
        outline = _outline(nodes[name_node], source)
        found.append(Occurrence(path, name, line, prefix, containers, outline))
        around.append((nodes[name_node].end_byte, name))
    return found


def uses(path: Path, text: str, name: str) -> Iterator[Occurrence]:
    """Yield where a name stands in code. Without a grammar, comments and strings count too."""
    root = _parse(path, text.encode(errors="replace"))
    word = whole_word(name)
    for number, line in enumerate(text.split("\n")):
        for found in word.finditer(line):
            prefix = line[: found.start()]
            column = len(prefix.encode(errors="replace"))
            node = root and root.descendant_for_point_range((number, column), (number, column + 1))
            if not (node and re.search("comment|string|text", node.type)):
                yield Occurrence(path, name, number, prefix)


def changed_definitions(path: Path, before: str, after: str) -> list[Occurrence]:
    """List the old definitions that are gone, or that now look different to their users."""
    remaining = Counter((each.containers, each.outline) for each in definitions(path, after))
    changed = []
    for definition in definitions(path, before):
        remaining[definition.containers, definition.outline] -= 1
        if remaining[definition.containers, definition.outline] < 0:
            changed.append(definition)
    return changed


def _parse(path: Path, source: bytes) -> "Node | None":
    if not has_grammar(path) or len(source) > MAX_PARSED_BYTES:
        return None
    parser, _ = grammar(LANGUAGES[path.suffix.lower()])
    return parser.parse(source).root_node


def _is_method(node: "Node") -> bool:
    """Tell whether a node inside a class is a method, other than one that its name calls."""
    node = node.child_by_field_name("definition") or node  # behind its decorators
    name = node.child_by_field_name("name")
    return node.type in _METHOD_TYPES and name is not None and name.text not in _CONSTRUCTORS


def _outline(definition: "Node", source: bytes) -> bytes:
    """Return a definition's words without its functions' bodies, which no caller sees.

    A class's methods are left out too, as each is a definition with callers of its own.
    """
    bodies = []
    waiting = [definition]
    while waiting:
        node = waiting.pop()
        is_function = re.search("function|method|constructor", node.type)
        if node != definition and _is_method(node):
            bodies.append(node)
        elif is_function and (body := node.child_by_field_name("body")):
            bodies.append(body)
        else:
            waiting += node.named_children

    # The parent's type tells an exported or decorated definition from a plain one.
    pieces = [definition.parent.type.encode() if definition.parent else b""]
    reached = definition.start_byte
    for body in sorted(bodies, key=lambda node: node.start_byte):
        pieces.append(source[reached : body.start_byte])
        reached = body.end_byte
    pieces.append(source[reached : definition.end_byte])
    return b" ".join(b" ".join(pieces).split())
