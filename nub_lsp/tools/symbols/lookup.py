"""Answers `definition`, `references` and `search`, from syntax trees where no server does."""

import re
from pathlib import Path

from nub_lsp.core.errors import NoAnswerError
from nub_lsp.core.ports import ServerAnswer, ServerQuestion
from nub_lsp.languages import answers, syntax
from nub_lsp.languages.answers import FileLine
from nub_lsp.languages.syntax import Occurrence
from nub_lsp.tools.base import ToolContext
from nub_lsp.tools.symbols import locating, servers
from nub_lsp.tools.symbols.locating import Wanted

MAX_MEANINGS = 3  # of one name, whose references are listed one after the other
MAX_LANGUAGES = 3  # of one search
LINES_TO_A_NAME = 3  # from the start of a symbol
PICK_ONE = "give `path` and `line` to pick one"


async def look_up(context: ToolContext, wanted: Wanted, action: str) -> str:
    meanings = await locating.locate(context, wanted)
    if not meanings:
        return f"nothing found: {wanted.name} is not in the code of {wanted.name_of_base(context)}"
    if len(meanings) > (MAX_MEANINGS if action == "references" else 1):
        return await several_definitions(context, meanings)
    try:
        parts = [await _from_server(context, each, action, len(meanings) > 1) for each in meanings]
    except NoAnswerError as error:
        texts = await locating.texts_with_word(context, wanted.name)
        if action == "references":
            found = await locating.uses_in(texts, wanted.name)
        else:
            found = [e for e in await locating.definitions_in(texts) if e.name == wanted.name]
        return await _from_syntax(context, found, str(error))
    return "\n".join(parts)


async def several_definitions(context: ToolContext, meanings: list[Occurrence]) -> str:
    listing = await locating.listing(context, locating.places_of(meanings))
    return f"the syntax trees have {len(meanings)} definitions; {PICK_ONE}:\n{listing}"


async def search(context: ToolContext, wanted: Wanted) -> str:
    """List the definitions whose names hold the text, asking each language's server once."""
    texts = await locating.texts_holding(context, f"(?i){re.escape(wanted.name)}", wanted.base)
    code = [p for p in texts if syntax.has_grammar(p) or servers.entries_for(context, p)]
    samples = list({path.suffix: path for path in code or texts}.values())[:MAX_LANGUAGES]
    if not samples:
        return f"nothing found: {wanted.name} is not in {wanted.name_of_base(context)}"
    parts = []
    for path in samples:
        question = ServerQuestion("workspace/symbol", path, {"query": wanted.name})
        try:
            answer = await servers.ask(context, question)
            places = _named(answers.places(answer), texts, wanted.name)
            parts.append(await _described(context, answer, places, f"name like {wanted.name}"))
        except NoAnswerError as error:
            alike = {each: text for each, text in texts.items() if each.suffix == path.suffix}
            defined = await locating.definitions_in(alike)
            found = [each for each in defined if wanted.name.lower() in each.name.lower()]
            parts.append(await _from_syntax(context, found, str(error)))
    return "\n".join(dict.fromkeys(parts))


async def _from_server(
    context: ToolContext, place: Occurrence, action: str, is_one_of_several: bool
) -> str:
    if action == "definition":
        answer = await servers.ask(context, locating.question_at(place, "textDocument/definition"))
        places = answers.places(answer)
        if not places and place.outline:  # some servers have no answer at the definition itself
            places = locating.places_of([place])
        return await _described(context, answer, places, f"definition of {place.name}")
    answer = await locating.ask_about_all_files(context, locating.references_to(place), place.name)
    places = sorted(answers.places(answer))
    listing = await _described(context, answer, places, f"references to {place.name}")
    where = f"{context.project.name_of(place.path)}:{place.line + 1}"
    return f"[for the {place.name} at {where}]\n{listing}" if is_one_of_several else listing


async def _described(
    context: ToolContext, answer: ServerAnswer, places: list[FileLine], sought: str
) -> str:
    if answer.is_indexing and not places:
        raise NoAnswerError(f"{answer.server} is still indexing")
    if not places:
        return f"nothing found: {answer.server} knows no {sought}"
    listing = await locating.listing(context, places)
    if answer.is_indexing:
        return f"{listing}\n[{answer.server} is still indexing, so there may be more]"
    return listing


async def _from_syntax(context: ToolContext, found: list[Occurrence], reason: str) -> str:
    listing = await locating.listing(context, locating.places_of(found)) or "no match"
    return f"[{reason}. This is from the syntax trees, which match by name alone.]\n{listing}"


def _named(symbols: list[FileLine], texts: dict[Path, str], name: str) -> list[FileLine]:
    """Return the lines of the symbols that hold a name, with those that are just that name first.

    Servers also match letters far apart, know libraries, and may point to a symbol's decorator.
    """
    lines = {path: text.split("\n") for path, text in texts.items()}
    places = set()
    for path, first in symbols:
        near = enumerate(lines.get(path, [])[first : first + LINES_TO_A_NAME], first)
        holding = [number for number, line in near if name.lower() in line.lower()]
        if holding:
            places.add(FileLine(path, holding[0]))
    word = syntax.whole_word(name)
    return sorted(places, key=lambda each: (not word.search(lines[each.path][each.line]), each))
