"""What a source file defines and mentions, by tree-sitter."""

import importlib
import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Parser, Query

_SUFFIXES = {
    "python": ".py .pyi",
    "javascript": ".js .jsx .mjs .cjs",
    "typescript": ".ts .mts .cts",
    "tsx": ".tsx",
    "go": ".go",
    "rust": ".rs",
    "java": ".java",
    "c": ".c",
    "cpp": ".cc .cpp .cxx .h .hh .hpp .hxx",
}
LANGUAGES = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}

# The grammars' own queries leave these out.
_MORE_DEFINITIONS = {
    "typescript": """
        (type_alias_declaration name: (_) @name) @definition.type
        (enum_declaration name: (_) @name) @definition.type""",
    "java": """
        (enum_declaration name: (_) @name) @definition.type
        (record_declaration name: (_) @name) @definition.type""",
}
_WORD = re.compile(rb"[A-Za-z_\x80-\xff][\w\x80-\xff]*")


class Symbols(NamedTuple):
    """A file's words, joined by spaces. As lists, a large project's would fill the memory."""

    defined: str
    used: str  # and not defined


def symbols(source: bytes, language: str) -> Symbols:
    """Return the names that a source defines, and the other words in it.

    Plain words stand for references, since the grammars' queries miss most, and C's has none.
    """
    from tree_sitter import QueryCursor

    parser, query = grammar(language)
    names = [
        captures["name"][0]
        for _, captures in QueryCursor(query).matches(parser.parse(source).root_node)
        if "name" in captures and any(key.startswith("definition") for key in captures)
    ]
    names.sort(key=lambda node: node.start_byte)
    defined = dict.fromkeys((node.text or b"").decode(errors="replace") for node in names)
    mentioned = {word.decode(errors="replace") for word in set(_WORD.findall(source))}
    words = filter(mentioned.__contains__, defined)
    return Symbols(" ".join(words), " ".join(mentioned - set(defined)))


@cache
def grammar(language: str) -> tuple["Parser", "Query"]:
    """Return a language's parser, and the query that finds its definitions."""
    from tree_sitter import Language, Parser, Query

    family = "typescript" if language == "tsx" else language
    module = importlib.import_module(f"tree_sitter_{family}")
    tags = module.TAGS_QUERY + _MORE_DEFINITIONS.get(family, "")
    if family == "typescript":
        parsed = Language(getattr(module, f"language_{language}")())
        tags += importlib.import_module("tree_sitter_javascript").TAGS_QUERY
    else:
        parsed = Language(module.language())
    return Parser(parsed), Query(parsed, tags)
