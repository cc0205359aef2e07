from typing import Any

from pydantic import field_validator

from nub_lsp.core.messages import Todo
from nub_lsp.tools.base import Action, Outcome, ToolContext

_OTHER_AGENTS_WORDS = {"completed": "done", "in-progress": "in_progress"}


class SetTodos(Action):
    """Show the user your plan for work of several steps. Send the whole list each time."""

    tool = "todo"

    items: tuple[Todo, ...]

    @field_validator("items", mode="before")
    @classmethod
    def _accept_habits(cls, items: Any) -> Any:
        return list(map(_in_our_words, items)) if isinstance(items, list) else items

    async def run(self, context: ToolContext) -> Outcome:
        done = sum(item.status == "done" for item in self.items)
        return Outcome(f"{done} of {len(self.items)} done", todos=self.items)


def _in_our_words(item: Any) -> Any:
    """Accept an item in the form of other agents, on which models are trained."""
    if not isinstance(item, dict):
        return {"text": item}
    status = str(item.get("status") or "pending")
    text = item.get("text", item.get("content"))
    return {"text": text, "status": _OTHER_AGENTS_WORDS.get(status, status)}
