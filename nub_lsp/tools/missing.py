"""The error for a path that is not there."""

import contextlib

from nub_lsp.core.errors import ToolError
from nub_lsp.tools.base import ToolContext

MAX_SUGGESTED = 3


async def no_such_file(context: ToolContext, name: str) -> ToolError:
    """Return the error to raise, which suggests files of the same name in other folders."""
    from wcmatch.glob import escape

    from nub_lsp.workspace.search.search import Search

    project = context.project
    wanted = project.absolute(name).name
    if project.root and wanted:  # a home folder is too large to search for a hint
        search = Search(project.cwd, escape(wanted), context.policy.paths.is_open, {})
        with contextlib.suppress(ToolError):  # a search that is refused only costs the hint
            if namesakes := await search.files(MAX_SUGGESTED):
                names = " or ".join(map(project.name_of, namesakes))
                return ToolError(f"{name} does not exist; did you mean {names}?")
    return ToolError(f"{name} does not exist; try glob")
