"""The error for a path that is not there."""

import contextlib

from nub_lsp.core.errors import ToolError
from nub_lsp.tools.base import ToolContext
from nub_lsp.workspace.changes.path_states import state_on_disk

MAX_SUGGESTED = 3


async def no_such_file(context: ToolContext, name: str) -> ToolError:
    """Return the error to raise, which suggests files of the same name in other folders."""
    from wcmatch.glob import escape

    from nub_lsp.workspace.search.search import Search

    project = context.project
    path = project.absolute(name)
    state_on_disk(path)  # which raises the true reason, if the path cannot be looked at
    if project.root and path.name:  # a home folder is too large to search for a hint
        search = Search(project.cwd, escape(path.name), context.policy.paths.is_open, {})
        with contextlib.suppress(ToolError):  # a search that is refused only costs the hint
            if namesakes := await search.files(MAX_SUGGESTED):
                names = " or ".join(map(project.name_of, namesakes))
                return ToolError(f"{name} does not exist; did you mean {names}?")
    return ToolError(f"{name} does not exist; try glob")
