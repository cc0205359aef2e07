"""Renames a symbol through its language server, and says where the old word remains."""

from nub_lsp.core.display import counted
from nub_lsp.core.errors import NoAnswerError, ToolError
from nub_lsp.languages import syntax
from nub_lsp.languages.answers import Place
from nub_lsp.tools.base import Outcome, ToolContext
from nub_lsp.tools.symbols import locating, lookup, servers
from nub_lsp.tools.symbols.locating import Wanted
from nub_lsp.tools.symbols.server_edits import ServerEdits

MAX_REMAINING_LISTED = 20
MAX_LINES_OFF = 3


async def rename(context: ToolContext, wanted: Wanted, new_name: str) -> Outcome:
    if not context.languages.may_change_files:
        raise ToolError("permission denied: a rename needs the edit and write tools")
    if len(new_name.split()) != 1 or new_name == wanted.name:
        raise ToolError("a rename needs `new_name`: one word that differs from `name`")
    try:
        edits = await _planned(context, wanted, new_name)
    except NoAnswerError as error:
        raise ToolError(f"nothing was renamed: {error}. Use references, and then edit.") from None
    except ToolError as error:
        raise ToolError(f"nothing was renamed: {error}") from None
    outcome = await context.run_nested(edits)
    if outcome.is_error:
        raise ToolError(f"nothing was renamed: {outcome.text}")
    files = counted(len(outcome.changed), "file")
    report = f"renamed {wanted.name} to {new_name} in {files}: {outcome.text}"
    return outcome._replace(text=f"{report}\n{await _remaining(context, wanted.name)}")


async def _planned(context: ToolContext, wanted: Wanted, new_name: str) -> ServerEdits:
    meanings = await locating.locate(context, wanted)
    if not meanings:
        raise ToolError(
            f"{wanted.name} is not in the code of {context.project.name_of(wanted.base)}"
        )
    if len(meanings) > 1:
        raise ToolError(await lookup.several_definitions(context, meanings))
    (place,) = meanings
    if wanted.line is not None and abs(place.line - wanted.line) > MAX_LINES_OFF:
        nearest = await locating.listing(context, locating.places_of(meanings))
        raise ToolError(f"{wanted.name} is not on that line; the nearest is\n{nearest}")
    if not place.outline and wanted.base.is_dir() and syntax.has_grammar(place.path):
        raise ToolError(f"the syntax trees have no definition of {wanted.name}; {lookup.PICK_ONE}")
    question = locating.question_at(place, "textDocument/rename", {"newName": new_name})
    answer = await servers.ask(context, question)
    if answer.is_indexing:
        raise ToolError(
            f"{answer.server} is still indexing, and could miss places; try again later"
        )
    title = f"rename {wanted.name} to {new_name}"
    edits = await ServerEdits.of(context, answer, title, (wanted.name, new_name))
    if not edits.texts:
        raise ToolError(f"{answer.server} found nothing to rename there")
    return edits


async def _remaining(context: ToolContext, name: str) -> str:
    word = syntax.whole_word(name)
    places = [
        Place(path, number)
        for path, text in (await locating.texts_with_word(context, name)).items()
        for number, line in enumerate(text.split("\n"))
        if word.search(line)
    ]
    if not places:
        return f"The word {name} remains nowhere."
    listing = await locating.listing(context, places, MAX_REMAINING_LISTED)
    return f"The word {name} remains here, perhaps with another meaning:\n{listing}"
