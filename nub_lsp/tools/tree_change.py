"""What `move` and `delete` share."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from nub_lsp.config.places import Project, real
from nub_lsp.core.display import counted
from nub_lsp.core.errors import ToolError
from nub_lsp.policy.paths import is_run_later
from nub_lsp.tools.base import ToolContext, judged_path
from nub_lsp.tools.missing import no_such_file
from nub_lsp.workspace.trees import TreeItem, paths_in, read_tree

MAX_PREVIEWED = 50


def entry_path(project: Project, name: str) -> Path:
    """Return where a name is. If it names a link, that is the link and not its target."""
    path = judged_path(project, name)
    return real(path) if path.name == ".." else real(path.parent) / path.name


def paths_to_judge(project: Project, name: str) -> tuple[Path, ...]:
    """Return a path, with whatever below it can make something run later."""
    top = entry_path(project, name)
    inside = paths_in(top)[1:] if project.contains(top) else []
    return judged_path(project, name), *(path for path in inside if is_run_later(path.name))


async def read_allowed_tree(context: ToolContext, name: str) -> list[TreeItem]:
    """Read a file or folder that is to go from its place, or refuse."""
    project = context.project
    top = entry_path(project, name)
    if not os.path.lexists(top) and top not in context.workspace.unsaved():
        raise await no_such_file(context, name)
    if not project.contains(top):
        raise ToolError(f"permission denied: {top} is outside the project")
    if any(folder.is_relative_to(top) for folder in (project.cwd, *project.folders)):
        raise ToolError(f"{name} is the working folder, or holds it; name what is inside")
    paths = paths_in(top)
    refuse_denied(context, paths)
    return await read_tree(context.workspace, paths)


def refuse_denied(context: ToolContext, paths: Sequence[Path]) -> None:
    if name := context.policy.first_unwritable(paths):
        raise ToolError(f"permission denied: a deny rule in Claude Code's settings covers {name}")
    for path in paths:
        if not context.policy.paths.is_open_entry(str(path)):
            raise ToolError(f"permission denied: {context.project.name_of(path)} is a denied path")


def files_of(items: Iterable[TreeItem]) -> list[Path]:
    return [item.path for item in items if item.state.kind != "folder"]


def size_note(items: list[TreeItem]) -> str:
    """Say how many files a folder holds. For anything else, say nothing."""
    is_folder = items[0].state.kind == "folder"
    return f" ({counted(len(files_of(items)), 'file')})" if is_folder else ""


def folder_listing(project: Project, items: list[TreeItem]) -> str:
    """Return lines to append to a preview that name a folder's files."""
    names = [project.name_of(path) for path in files_of(items[1:])]
    if len(names) > MAX_PREVIEWED:
        names[MAX_PREVIEWED:] = [f"and {len(names) - MAX_PREVIEWED} more"]
    return "".join(f"\n  {name}" for name in names)
