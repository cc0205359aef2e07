"""The error for a path that is not there."""

from nub_lsp.core.errors import ToolError
from nub_lsp.tools.base import ToolContext
from nub_lsp.workspace.search.search import Search


async def no_such_file(context: ToolContext, name: str) -> ToolError:
    from wcmatch.glob import escape

    project, wanted = context.project, context.project.absolute(name).name
    twins = []
    if project.root and wanted:  # a home folder is too large to search for a hint
        twins = await Search(project.cwd, escape(wanted), context.policy.paths.is_open, {}).files(3)
    hint = f"did you mean {' or '.join(map(project.name_of, twins))}?" if twins else "try glob"
    return ToolError(f"{name} does not exist; {hint}")
