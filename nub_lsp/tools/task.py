"""The tool that hands a part of the work to a subagent."""

from pydantic import Field

from nub_lsp.config.places import Project
from nub_lsp.core.errors import ToolError
from nub_lsp.policy.effects import Effects
from nub_lsp.tools.base import Action, Assignment, Outcome, ToolContext


class Task(Action):
    """Give a large, separate job to a subagent, which sees only your prompt, and get its report.
    Several in one reply run side by side."""

    tool = "task"

    description: str = Field(min_length=1, description="A few words")
    prompt: str = Field(min_length=1)
    agent: str = Field(default="general", description='"explore" only reads')

    @property
    def subject(self) -> str:
        return self.description

    def effects(self, project: Project) -> Effects:
        return Effects(delegates=True)

    async def preview(self, context: ToolContext) -> str:
        return self.prompt

    async def run(self, context: ToolContext) -> Outcome:
        if context.spawn is None:
            raise ToolError("no subagent can be started here; do the work yourself")
        assignment = Assignment(self.description, self.prompt, self.agent)
        return await context.spawn(assignment, context.on_output)
