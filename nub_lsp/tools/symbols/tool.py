from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from nub_lsp.config.places import Project
from nub_lsp.policy.effects import Effects
from nub_lsp.tools.base import Action, Outcome, SystemText, ToolContext, judged_path

Name = Annotated[SystemText, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]


class Symbol(Action):
    """Find or rename a name in code by language server; more exact than grep. path and line pick
    one of several."""

    tool = "symbol"

    action: Literal["definition", "references", "search", "rename"]
    name: Name
    path: SystemText = "."
    line: int | None = Field(default=None, ge=0)
    new_name: SystemText = ""

    @property
    def subject(self) -> str:
        renamed = f" to {self.new_name}" if self.action == "rename" else ""
        return f"{self.action} {self.name}{renamed}"

    def effects(self, project: Project) -> Effects:
        """A rename runs alone. Its changes are a nested call, as only the server knows them."""
        return Effects(reads=(judged_path(project, self.path),), waits=self.action == "rename")

    async def run(self, context: ToolContext) -> Outcome:
        from nub_lsp.tools.symbols import lookup, rename
        from nub_lsp.tools.symbols.locating import Wanted

        wanted = await Wanted.of(context, self.name, self.path, self.line)
        if self.action == "rename":
            return await rename.rename(context, wanted, self.new_name.strip())
        if self.action == "search":
            return Outcome(await lookup.search(context, wanted))
        return Outcome(await lookup.look_up(context, wanted, self.action))
