from nub_lsp.config.places import Project
from nub_lsp.core.display import escape_controls
from nub_lsp.core.errors import ToolError
from nub_lsp.core.prompt import SKIP, Prompt
from nub_lsp.policy.effects import Effects
from nub_lsp.tools.base import Action, Outcome, ToolContext


class Question(Action):
    """Ask the user for a decision that you cannot settle from the code. They may pick an option or
    type an answer."""

    tool = "question"

    question: str
    options: tuple[str, ...] = ()

    @property
    def subject(self) -> str:
        return self.question

    def effects(self, project: Project) -> Effects:
        return Effects(asks=True)

    async def run(self, context: ToolContext) -> Outcome:
        if not self.question.strip():
            raise ToolError("the question is empty; say what you need to know")
        if not context.user.can_answer:
            raise ToolError(
                "interactive questions are not supported in this mode; "
                "make a sensible assumption and say what it was"
            )
        options = [escape_controls(option.strip()) for option in self.options]
        choices = dict.fromkeys([SKIP, *filter(None, options)])
        answer = await context.user.ask(
            Prompt(kind="question", title=escape_controls(self.question), choices=tuple(choices))
        )
        if answer in (None, SKIP):
            return Outcome("the user skipped the question; use your own judgement")
        return Outcome(f"the user answered: {answer}")
