import os
from pathlib import Path

from pydantic import Field

from nub_lsp.config.places import Project
from nub_lsp.core.errors import ToolError
from nub_lsp.platform.paths import with_slashes
from nub_lsp.policy.effects import Effects
from nub_lsp.tools import tree_change
from nub_lsp.tools.base import Action, Outcome, SystemText, ToolContext, judged_path
from nub_lsp.workspace.trees import TreeItem, move_tree


class Move(Action):
    """Move or rename a file or folder. Makes missing folders, and never overwrites."""

    tool = "move"

    path: SystemText = Field(min_length=1)
    to: SystemText = Field(min_length=1, description="Its whole new path")

    @property
    def subject(self) -> str:
        return f"{self.path} → {self.to}"

    def effects(self, project: Project) -> Effects:
        target = judged_path(project, self._new_name(project))
        sources = tree_change.paths_to_judge(project, self.path)
        return Effects(writes=(target, *sources), spares_targets=True)

    async def preview(self, context: ToolContext) -> str:
        items, _ = await self.plan(context)
        return f"move {self.subject}{tree_change.folder_listing(context.project, items)}"

    async def run(self, context: ToolContext) -> Outcome:
        from nub_lsp.tools.symbols.breakage import EditWatch, is_watched

        items, target = await self.plan(context)
        old_files = tree_change.files_of(items)
        if not any(is_watched(context, path) for path in old_files):
            return await self._move(context, items, target)
        from nub_lsp.tools.symbols import imports

        planned = await imports.plan(context, items[0].path, target, old_files)
        watch = None if planned else await EditWatch.begin(context, {}, removed=old_files)
        items, target = await self.plan(context)  # the user may have typed meanwhile
        moved = await self._move(context, items, target)
        if watch is None:
            return await imports.mend(context, planned, moved)
        watch.follow({path: target / path.relative_to(items[0].path) for path in old_files})
        return moved._replace(text=moved.text + await watch.new_errors())

    async def _move(self, context: ToolContext, items: list[TreeItem], target: Path) -> Outcome:
        new_name = self._new_name(context.project)  # which depends on what is still in its place
        await move_tree(context.files, items, target)
        old_files = tree_change.files_of(items)
        new_files = [target / path.relative_to(items[0].path) for path in old_files]
        return Outcome(
            f"moved {self.path} to {new_name}{tree_change.size_note(items)}",
            changed=(*new_files, *old_files),
        )

    async def plan(self, context: ToolContext) -> tuple[list[TreeItem], Path]:
        """Return what would move, and where to. Raise ToolError if it cannot."""
        items = await tree_change.read_allowed_tree(context, self.path)
        source = items[0].path
        new_name = self._new_name(context.project)
        target = tree_change.entry_path(context.project, new_name)
        if os.path.lexists(target) and str(target).casefold() == str(source).casefold():
            raise ToolError(
                f"{new_name} exists already; to change only a name's case, go by another name"
            )
        if os.path.lexists(target) or target in context.workspace.unsaved():
            if os.path.isdir(target):
                example = Path(new_name, source.name).as_posix()
                raise ToolError(f"{new_name} exists; give the whole new path, such as {example}")
            raise ToolError(f"{new_name} exists, and move never overwrites; delete it first")
        if target.is_relative_to(source):
            raise ToolError(f"{self.path} cannot be moved into itself")
        new_paths = [target / item.path.relative_to(source) for item in items]
        tree_change.refuse_denied(context, new_paths)
        return items, target

    def _new_name(self, project: Project) -> str:
        """Return `to`. With a slash at its end, it is the folder into which a file goes."""
        source = judged_path(project, self.path)
        if with_slashes(self.to).endswith("/") and not os.path.isdir(source):
            return self.to + source.name
        return self.to
