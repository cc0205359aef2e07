"""What `edit` and `write` share."""

from pathlib import Path

from nub_lsp.policy.policy import Access
from nub_lsp.tools.base import Action, Bench, Outcome, SystemText
from nub_lsp.tools.diagnostics import new_errors
from nub_lsp.workspace.files import Change
from nub_lsp.workspace.unified import abridged

MAX_RECORDED_DIFF = 100_000  # characters


class FileChange(Action):
    path: SystemText

    def rewrite(self, bench: Bench, path: Path, text: str | None) -> str:
        """The new text. It runs again if the user types meanwhile."""
        raise NotImplementedError

    def report(self, bench: Bench, path: Path, change: Change) -> str:
        """Note what the model now knows of the file, and tell it what happened."""
        raise NotImplementedError

    @property
    def subject(self) -> str:
        return self.path

    def access(self, bench: Bench) -> Access:
        return Access(writes=bench.absolute(self.path))

    async def preview(self, bench: Bench) -> str:
        path = bench.locate(self.path)
        text = await bench.files.read(path)
        return abridged(bench.project.name_of(path), text, self.rewrite(bench, path, text))

    async def run(self, bench: Bench) -> Outcome:
        path, workspace = bench.locate(self.path), bench.files.workspace
        before = await workspace.problems()
        change = await bench.files.change(path, lambda text: self.rewrite(bench, path, text))
        report, name = self.report(bench, path, change), bench.project.name_of(path)
        after = await workspace.problems_after_edit(path, before)
        return Outcome(
            report + change.note + new_errors(bench, path, before, after),
            diff=abridged(name, change.before, change.after, limit=MAX_RECORDED_DIFF),
            changed=name if change.before != change.after else "",
        )
