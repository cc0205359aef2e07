"""Lets a language server mend the imports of a file that moves, where the server offers that."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from nub_lsp.core.errors import NoServerError, ToolError
from nub_lsp.core.ports import ServerQuestion
from nub_lsp.languages.syntax import has_grammar
from nub_lsp.tools.base import Outcome, ToolContext
from nub_lsp.tools.symbols import locating, servers
from nub_lsp.tools.symbols.server_edits import ServerEdits

ANSWER_SECONDS = 5


async def plan(
    context: ToolContext, source: Path, target: Path, files: Sequence[Path]
) -> ServerEdits | str:
    """Before a move, return the edits to make after it, or a note on why there are none."""
    served = [path for path in files if servers.running_for(context, path)]
    sample = next(iter(served or filter(has_grammar, files)), files[0])
    params = {"files": [{"oldUri": source.as_uri(), "newUri": target.as_uri()}]}
    question = ServerQuestion("workspace/willRenameFiles", sample, params, is_urgent=True)
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            answer = await locating.ask_about_all_files(context, question, source.stem)
        if answer.is_indexing:
            return f"{answer.server} is still indexing"
        edits = await ServerEdits.of(context, answer, "the imports of what was moved", None)
    except NoServerError:
        return ""
    except TimeoutError:
        return "the language server did not answer in time"
    except ToolError as error:
        return str(error)
    edits.texts = {
        target / path.relative_to(source) if path.is_relative_to(source) else path: texts
        for path, texts in edits.texts.items()
    }
    return edits if edits.texts else ""


async def mend(context: ToolContext, planned: ServerEdits | str, moved: Outcome) -> Outcome:
    """Make the planned edits, and add what came of them to the move's outcome."""
    if isinstance(planned, str):
        mended = Outcome(planned, is_error=True)
    else:
        mended = await context.run_nested(planned)
    if mended.is_error:
        return moved._replace(text=f"{moved.text}\n[imports were not mended: {mended.text}]")
    return moved._replace(
        text=f"{moved.text}\nmended the imports in {mended.text}",
        diff=moved.diff + mended.diff,
        changed=(*moved.changed, *mended.changed),
    )
