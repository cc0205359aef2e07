from nub_lsp.core.errors import ToolError
from nub_lsp.tools.base import Action, Outcome, ToolContext


class ReadSkill(Action):
    """Load the instructions of a listed skill."""

    tool = "read_skill"

    name: str

    @property
    def subject(self) -> str:
        return self.name

    async def run(self, context: ToolContext) -> Outcome:
        offered = {name: skill for name, skill in context.skills.items() if skill.for_model}
        if self.name not in offered:
            raise ToolError(f'there is no skill "{self.name}"; there are: {", ".join(offered)}')
        return Outcome(offered[self.name].text)
