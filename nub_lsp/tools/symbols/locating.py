"""Finds the place that the model means by a name, so that it never has to count columns."""

import asyncio
import contextlib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from nub_lsp.core.display import counted, one_line, some_of
from nub_lsp.core.errors import ToolError
from nub_lsp.core.ports import ServerAnswer, ServerQuestion
from nub_lsp.core.record import Json
from nub_lsp.languages import syntax
from nub_lsp.languages.answers import FileLine
from nub_lsp.languages.syntax import Occurrence
from nub_lsp.tools.base import ToolContext
from nub_lsp.tools.searching import search_in
from nub_lsp.tools.symbols import servers
from nub_lsp.workspace.text.encoding import decode

MAX_SEARCHED_LINES = 20_000
MAX_PARSED_FILES = 1_000
MAX_LISTED = 100
MAX_COUNTED_FILES = 30


class Wanted(NamedTuple):
    """What the model asks about."""

    name: str
    container: str  # `Lamp` in `Lamp.switch`
    base: Path  # a file or a folder
    line: int | None  # from 0

    @classmethod
    async def of(cls, context: ToolContext, name: str, path: str, line: int | None) -> "Wanted":
        await search_in(context, path, "")  # it names the nearest file, if there is none
        *containers, last = re.split(r"\.|::", name.removesuffix("()"))
        container = containers[-1] if containers else ""
        return cls(last or name, container, context.locate(path), line - 1 if line else None)

    def name_of_base(self, context: ToolContext) -> str:
        name = context.project.name_of(self.base)
        return "the project" if name == "." else name

    def is_around(self, definition: Occurrence) -> bool:
        """Tell whether the container that was named is a definition's class, function or file."""
        return self.container in (*definition.containers, definition.path.stem)


async def texts_holding(context: ToolContext, pattern: str, base: Path | None) -> dict[Path, str]:
    """Return the files in which a pattern is found, below `base` or else in the whole project."""
    return {path: await read(context, path) for path in await _files_with(context, pattern, base)}


async def texts_with_word(
    context: ToolContext, name: str, base: Path | None = None
) -> dict[Path, str]:
    return await texts_holding(context, _word_pattern(name), base)


async def _oddly_encoded(context: ToolContext, name: str) -> tuple[Path, ...]:
    """Return the code files that hold a name and are not plain UTF-8.

    Unless they are opened in it, a server may skip them, or count a byte order mark as a column.
    """
    found = []
    for path in await _files_with(context, _word_pattern(name), None):
        if syntax.has_grammar(path) or servers.entries_for(context, path):
            with contextlib.suppress(ToolError):
                file = decode(await context.workspace.read(path) or b"")
                if file and (file.mark or file.encoding != "utf-8"):
                    found.append(path)
    return tuple(found)


async def _files_with(context: ToolContext, pattern: str, base: Path | None) -> list[Path]:
    paths: dict[Path, None] = {}
    for folder in [base] if base else context.project.folders:
        search = await search_in(context, str(folder), "")
        paths |= {match.path: None for match in await search.lines(pattern, MAX_SEARCHED_LINES)}
    return sorted(paths, key=lambda path: not syntax.has_grammar(path))[:MAX_PARSED_FILES]


def _word_pattern(name: str) -> str:
    return rf"\b{name}\b" if re.fullmatch(r"\w+", name) else re.escape(name)


async def definitions_in(texts: dict[Path, str]) -> list[Occurrence]:
    def parse() -> list[Occurrence]:
        return [each for path, text in texts.items() for each in syntax.definitions(path, text)]

    return await asyncio.to_thread(parse)


async def uses_in(texts: dict[Path, str], name: str) -> list[Occurrence]:
    """List a name's uses, in the files that have a grammar or, if none has, in all."""
    code = {path: text for path, text in texts.items() if syntax.has_grammar(path)} or texts

    def parse() -> list[Occurrence]:
        return [each for path, text in code.items() for each in syntax.uses(path, text, name)]

    return await asyncio.to_thread(parse)


async def locate(context: ToolContext, wanted: Wanted) -> list[Occurrence]:
    """Return each different thing that the name may mean: its definitions, or else one use."""
    texts = await texts_with_word(context, wanted.name, wanted.base)
    defined = [each for each in await definitions_in(texts) if each.name == wanted.name]
    if wanted.line is not None and not wanted.base.is_dir():
        line = wanted.line
        candidates = [*defined, *await uses_in(texts, wanted.name)]
        return sorted(candidates, key=lambda each: abs(each.line - line))[:1]
    inside = [each for each in defined if wanted.is_around(each)]
    # Overloads, and a property's getter and setter, are one thing.
    distinct = {(each.path, each.containers): each for each in reversed(inside or defined)}
    if distinct:
        return list(distinct.values())[::-1]
    covered = {path: text for path, text in texts.items() if servers.entries_for(context, path)}
    return (await uses_in(covered or texts, wanted.name))[:1]


def question_at(
    place: Occurrence, method: str, params: Json | None = None, *, is_urgent: bool = False
) -> ServerQuestion:
    params = {"textDocument": {"uri": place.path.as_uri()}, **(params or {})}
    return ServerQuestion(method, place.path, params, place.line, place.prefix, is_urgent)


def references_to(place: Occurrence, *, is_urgent: bool = False) -> ServerQuestion:
    params = {"context": {"includeDeclaration": True}}
    return question_at(place, "textDocument/references", params, is_urgent=is_urgent)


async def ask_about_all_files(
    context: ToolContext, question: ServerQuestion, name: str
) -> ServerAnswer:
    """Ask a question whose answer must cover every file that holds a name."""
    opened_first = await _oddly_encoded(context, name)
    return await servers.ask(context, question._replace(opened_first=opened_first))


def places_of(occurrences: Iterable[Occurrence]) -> list[FileLine]:
    return list(dict.fromkeys(FileLine(each.path, each.line) for each in occurrences))


async def listing(context: ToolContext, places: Sequence[FileLine], limit: int = MAX_LISTED) -> str:
    """List places as `path:line:text`. Those in denied files are only counted."""
    paths = context.policy.paths
    shown = [place for place in places if paths.is_open(place.path)]
    lines = []
    texts: dict[Path, list[str]] = {}
    for path, line in shown[:limit]:
        if path not in texts:  # a library's line is not read unasked
            whole = await read(context, path) if paths.is_shareable(path) else ""
            texts[path] = whole.split("\n")
        text = one_line(texts[path][line], 160) if line < len(texts[path]) else ""
        where = f"{context.project.name_of(path)}:{line + 1}"
        lines.append(f"{where}:{text}" if text else where)
    if rest := shown[limit:]:
        names = list(dict.fromkeys(context.project.name_of(place.path) for place in rest))
        lines.append(f"[and {len(rest)} more, in {some_of(names, MAX_COUNTED_FILES)}]")
    if len(shown) < len(places):
        lines.append(f"[and {counted(len(places) - len(shown), 'place')} in denied files]")
    return "\n".join(lines)


async def read(context: ToolContext, path: Path) -> str:
    """Return a file's text, which is empty if it cannot be read."""
    try:
        return await context.files.read(path) or ""
    except ToolError:
        return ""
