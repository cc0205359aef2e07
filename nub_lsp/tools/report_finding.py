from pydantic import Field

from nub_lsp.config.places import Project
from nub_lsp.core.errors import ToolError
from nub_lsp.policy.effects import Effects
from nub_lsp.tools.base import Action, Outcome, SystemText, ToolContext, judged_path
from nub_lsp.tools.missing import no_such_file
from nub_lsp.workspace.text.lines import count_lines


class ReportFinding(Action):
    """Report one fault of the code under review. It is shown to the user on its line."""

    tool = "report_finding"

    path: SystemText
    line: int = Field(ge=1)
    message: str = Field(min_length=1, description="What is wrong, in a sentence or two")

    @property
    def subject(self) -> str:
        return f"{self.path}:{self.line}"

    def effects(self, project: Project) -> Effects:
        return Effects(reads=(judged_path(project, self.path),))

    async def run(self, context: ToolContext) -> Outcome:
        path = context.locate(self.path)
        text = await context.files.read(path)
        if text is None:
            raise await no_such_file(context, self.path)
        if self.line > count_lines(text):
            raise ToolError(
                f"{self.path} ends at line {count_lines(text)}; name a line that it has"
            )
        message = context.redact(" ".join(self.message.split()))
        await context.files.files.pending.add_findings({path: [(self.line - 1, message)]})
        return Outcome(f"{context.project.name_of(path)}:{self.line}: {message}")
