from pydantic import Field

from nub_lsp.config.places import Project
from nub_lsp.core.errors import ToolError
from nub_lsp.policy.effects import Effects
from nub_lsp.tools import tree_change
from nub_lsp.tools.base import Action, Outcome, SystemText, ToolContext
from nub_lsp.tools.file_change import MAX_RECORDED_DIFF
from nub_lsp.workspace.text.encoding import decode
from nub_lsp.workspace.text.unified import abridged
from nub_lsp.workspace.trees import TreeItem, delete_tree


class Delete(Action):
    """Delete a file, or a folder with all that it holds. The user can undo it."""

    tool = "delete"

    path: SystemText = Field(min_length=1)

    @property
    def subject(self) -> str:
        return self.path

    def effects(self, project: Project) -> Effects:
        return Effects(writes=tree_change.paths_to_judge(project, self.path), spares_targets=True)

    async def preview(self, context: ToolContext) -> str:
        items = await self.plan(context)
        return f"delete {self.path}{tree_change.folder_listing(context.project, items)}"

    async def run(self, context: ToolContext) -> Outcome:
        from nub_lsp.tools.symbols.breakage import EditWatch

        items = await self.plan(context)
        watch = await EditWatch.begin(context, {}, removed=tree_change.files_of(items))
        if watch.edited:
            items = await self.plan(context)  # the user may have typed meanwhile
        await delete_tree(context.files, items)
        return Outcome(
            f"deleted {self.path}{tree_change.size_note(items)}{await watch.new_errors()}",
            diff=diff_of_deletion(context.project, items[0]),
            changed=tuple(tree_change.files_of(items)),
        )

    async def plan(self, context: ToolContext) -> list[TreeItem]:
        """Return what would be deleted. Raise ToolError if any of it has to stay."""
        if not context.project.root:
            raise ToolError("nothing was deleted: there is no undo outside a project")
        items = await tree_change.read_allowed_tree(context, self.path)
        for path in context.workspace.unsaved():
            if path.is_relative_to(items[0].path):
                raise ToolError(
                    f"nothing was deleted: {context.project.name_of(path)} has unsaved changes in "
                    "the editor; the user has to save or close it first"
                )
        return items


def diff_of_deletion(project: Project, item: TreeItem) -> str:
    """Show the lines that went, if this was a text file."""
    file = decode(item.data or b"") if item.state.kind == "file" else None
    if file is None:
        return ""
    return abridged(project.name_of(item.path), file.text, None, limit=MAX_RECORDED_DIFF)
