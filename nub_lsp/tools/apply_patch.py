from collections.abc import Sequence
from functools import cached_property

from nub_lsp.config.places import Project
from nub_lsp.core.display import clipped
from nub_lsp.core.errors import ToolError
from nub_lsp.policy.effects import Effects
from nub_lsp.tools.base import Action, Outcome, ToolContext, judged_path
from nub_lsp.tools.file_change import MAX_RECORDED_DIFF
from nub_lsp.tools.patch_steps import FilePatch, Undo, file_patches
from nub_lsp.tools.symbols.breakage import EditWatch
from nub_lsp.workspace.text.patch_format import PatchSection, parse_patch


class ApplyPatch(Action):
    """Add, change, move and delete files: all of them or none. Between the lines `*** Begin Patch`
    and `*** End Patch` come sections: `*** Add File: PATH` with + before each line; `*** Delete
    File: PATH`; `*** Update File: PATH`, perhaps `*** Move to: PATH`, then chunks in order. A chunk
    opens with `@@`, or `@@ a line above it`, and has a space, - or + before each line. Give three
    lines of context."""

    tool = "apply_patch"
    preview_format = "diff"

    input: str

    @cached_property
    def sections(self) -> list[PatchSection]:
        return parse_patch(self.input)

    def model_post_init(self, context: object) -> None:
        """Refuse a malformed patch at once, so that every later step can rely on its sections."""
        _ = self.sections

    @property
    def subject(self) -> str:
        return ", ".join(dict.fromkeys(section.path for section in self.sections))

    def effects(self, project: Project) -> Effects:
        names = (name for each in self.sections for name in (each.path, each.move_to) if name)
        return Effects(writes=tuple(judged_path(project, name) for name in dict.fromkeys(names)))

    async def preview(self, context: ToolContext) -> str:
        return (await self._try_out(context))[1]

    async def run(self, context: ToolContext) -> Outcome:
        patches, diff = await self._try_out(context)
        edited = [each for each in patches if each.changes_text and not each.move_to]
        removed = [each.path for each in patches if each.is_deletion or each.move_to]
        moves = {each.path: context.locate(each.move_to) for each in patches if each.move_to}
        rewrites = {each.path: each.rewrite for each in edited}
        watch = await EditWatch.begin(context, rewrites, removed)
        await _apply_all_or_none(patches)
        watch.follow(moves)

        report = "\n".join(map(_describe, patches)) + await watch.new_errors()
        changed = (*moves.values(), *(each.path for each in patches))
        return Outcome(report, diff=clipped(diff, MAX_RECORDED_DIFF), changed=changed)

    async def _try_out(self, context: ToolContext) -> tuple[list[FilePatch], str]:
        """Return what is to be done to each file, and the whole diff."""
        try:
            patches = file_patches(context, self.sections)
            return patches, "".join([await each.try_out() for each in patches])
        except ToolError as error:
            raise ToolError(f"no file was changed: {error}") from None


async def _apply_all_or_none(patches: Sequence[FilePatch]) -> None:
    """Apply the steps. If one fails or the turn is cancelled, take the earlier ones back."""
    steps = [each.change_text for each in patches if each.changes_text]
    steps += [each.move for each in patches if each.move_to]
    steps += [each.delete for each in patches if each.is_deletion]
    undos: list[Undo] = []
    try:
        for step in steps:
            undos.append(await step())
    except BaseException as error:
        failures = await _take_back(undos)
        if not isinstance(error, ToolError):
            raise
        if failures:
            raise ToolError(f"{error}; and a part of the patch stays, as {failures}") from None
        raise ToolError(f"{error}; the rest of the patch was not applied either") from None


async def _take_back(undos: Sequence[Undo]) -> str:
    """Undo the steps, last first. Return why any could not be undone."""
    failures = []
    for undo in reversed(undos):
        try:
            await undo()
        except (ToolError, OSError) as error:
            failures.append(str(error))
    return "; ".join(failures)


def _describe(patch: FilePatch) -> str:
    if patch.is_deletion:
        return f"deleted {patch.name}"
    if not patch.change:
        return f"moved {patch.name} to {patch.move_to or patch.name}"
    verb = "created" if patch.change.before is None else "updated"
    moved = f", and moved it to {patch.move_to}" if patch.move_to else ""
    return f"{verb} {patch.name}{moved}{patch.change.note}"
