"""What `edit` and `write` share."""

from functools import partial
from pathlib import Path

from nub_lsp.config.places import Project
from nub_lsp.policy.effects import Effects
from nub_lsp.tools.base import Action, Outcome, SystemText, ToolContext, judged_path
from nub_lsp.workspace.files import Change
from nub_lsp.workspace.text.unified import abridged

MAX_RECORDED_DIFF = 100_000  # characters


class FileChange(Action):
    """A change to the text of one file, which is previewed as a diff."""

    preview_format = "diff"

    path: SystemText

    def rewrite(self, context: ToolContext, path: Path, text: str | None) -> str:
        """Return the file's new text. This runs again if the user types meanwhile."""
        raise NotImplementedError

    def report(self, context: ToolContext, path: Path, change: Change) -> str:
        """Note what the model now knows of the file, and tell it what happened."""
        raise NotImplementedError

    @property
    def subject(self) -> str:
        return self.path

    def effects(self, project: Project) -> Effects:
        return Effects(writes=(judged_path(project, self.path),))

    async def preview(self, context: ToolContext) -> str:
        path = context.locate(self.path)
        text = await context.files.read(path)
        return abridged(context.project.name_of(path), text, self.rewrite(context, path, text))

    async def run(self, context: ToolContext) -> Outcome:
        from nub_lsp.tools.symbols.breakage import EditWatch

        path = context.locate(self.path)
        rewrite = partial(self.rewrite, context, path)
        watch = await EditWatch.begin(context, {path: rewrite})
        # The change is let go before the wait, as it holds two copies of the text.
        outcome = self._outcome(context, path, await context.files.change(path, rewrite))
        return outcome._replace(text=outcome.text + await watch.new_errors())

    def _outcome(self, context: ToolContext, path: Path, change: Change) -> Outcome:
        name = context.project.name_of(path)
        return Outcome(
            self.report(context, path, change) + change.note,
            diff=abridged(name, change.before, change.after, limit=MAX_RECORDED_DIFF),
            changed=(path,) if change.before != change.after else (),
        )
