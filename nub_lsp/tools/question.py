from nub_lsp.core.display import harmless
from nub_lsp.core.errors import ToolError
from nub_lsp.core.prompt import SKIP, Prompt
from nub_lsp.tools.base import Action, Bench, Outcome


class Question(Action):
    """Ask the user for a decision that you cannot settle from the code. They may pick an option or
    type an answer."""

    tool = "question"

    question: str
    options: tuple[str, ...] = ()

    @property
    def subject(self) -> str:
        return self.question

    async def run(self, bench: Bench) -> Outcome:
        if not self.question.strip():
            raise ToolError("the question is empty; say what you need to know")
        if not bench.user.can_answer:
            raise ToolError(
                "interactive questions are not supported in this mode; "
                "make a sensible assumption and say what it was"
            )
        options = [harmless(option.strip()) for option in self.options]
        choices = dict.fromkeys([SKIP, *filter(None, options)])
        answer = await bench.user.ask(
            Prompt(kind="question", title=harmless(self.question), choices=tuple(choices))
        )
        if answer in (None, SKIP):
            return Outcome("the user skipped the question; use your own judgement")
        return Outcome(f"the user answered: {answer}")
