"""Renames a symbol through its language server, and says where the old word remains."""

from nub_lsp.core.display import counted
from nub_lsp.core.errors import NoAnswerError, ToolError
from nub_lsp.languages import syntax
from nub_lsp.languages.answers import FileLine
from nub_lsp.languages.syntax import Occurrence
from nub_lsp.tools.base import Outcome, ToolContext
from nub_lsp.tools.symbols import locating, lookup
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
    place = await _only_meaning(context, wanted)
    await _refuse_a_taken_name(context, place, new_name)
    question = locating.question_at(place, "textDocument/rename", {"newName": new_name})
    answer = await locating.ask_about_all_files(context, question, wanted.name)
    if answer.is_indexing:
        raise ToolError(
            f"{answer.server} is still indexing, and could miss places; try again later"
        )
    title = f"rename {wanted.name} to {new_name}"
    edits = await ServerEdits.of(context, answer, title, (wanted.name, new_name))
    if not edits.texts:
        raise ToolError(f"{answer.server} found nothing to rename there")
    path = place.path
    old, new = edits.texts.get(path, ("", ""))
    if syntax.has_syntax_errors(path, new) and not syntax.has_syntax_errors(path, old):
        raise ToolError(f"{new_name} would be a syntax error in {context.project.name_of(path)}")
    return edits


async def _only_meaning(context: ToolContext, wanted: Wanted) -> Occurrence:
    """Return the place that the model means. Raise ToolError where that would be a guess."""
    meanings = await locating.locate(context, wanted)
    if not meanings:
        raise ToolError(f"{wanted.name} is not in the code of {wanted.name_of_base(context)}")
    if len(meanings) > 1:
        raise ToolError(await lookup.several_definitions(context, meanings))
    (place,) = meanings
    nearest = await locating.listing(context, locating.places_of(meanings))
    if wanted.line is not None and abs(place.line - wanted.line) > MAX_LINES_OFF:
        raise ToolError(f"{wanted.name} is not on that line; the nearest is\n{nearest}")
    missing = f"the syntax trees have no definition of {wanted.name}"
    if not place.outline and wanted.base.is_dir() and syntax.has_grammar(place.path):
        raise ToolError(f"{missing}; {lookup.PICK_ONE}")
    is_in_another = place.containers and not wanted.is_around(place)
    if wanted.container and is_in_another and wanted.line is None:
        raise ToolError(f"{missing} in {wanted.container}; {lookup.PICK_ONE}:\n{nearest}")
    return place


async def _refuse_a_taken_name(context: ToolContext, place: Occurrence, new_name: str) -> None:
    """Refuse to make one definition hide another, which servers do without a word."""
    text = await locating.read(context, place.path)
    taken = [
        each
        for each in syntax.definitions(place.path, text)
        if each.name == new_name and each.containers == place.containers
    ]
    if taken and place.outline:
        listing = await locating.listing(context, locating.places_of(taken))
        raise ToolError(f"{new_name} is already defined:\n{listing}")


async def _remaining(context: ToolContext, name: str) -> str:
    word = syntax.whole_word(name)
    places = [
        FileLine(path, number)
        for path, text in (await locating.texts_with_word(context, name)).items()
        for number, line in enumerate(text.split("\n"))
        if word.search(line)
    ]
    if not places:
        return f"The word {name} remains nowhere."
    listing = await locating.listing(context, places, MAX_REMAINING_LISTED)
    return f"The word {name} remains here, perhaps with another meaning:\n{listing}"
