"""Something that nub asks the user."""

import re
import secrets
from typing import Literal

from pydantic import Field

from nub_lsp.core.record import Record, Text

DENY, ALLOW, ALWAYS_ALLOW, SKIP, CANCEL = "Deny", "Allow", "Always allow", "Skip", "Cancel"
_WITH_ADDITION = re.compile(r"(deny|always allow)\s*[:,]\s*(\S.*)", re.IGNORECASE | re.DOTALL)


class Prompt(Record):
    id: str = Field(default_factory=lambda: secrets.token_hex(4))
    kind: Literal["permission", "question", "choice"] = Field(
        description="Only a question takes free text."
    )
    title: Text
    subject: Text = Field(default="", description="What a permission is for, in one line.")
    detail: Text = Field(default="", description="The whole command or diff.")
    detail_format: Literal["text", "diff"] = "text"
    rule: Text = Field(default="", description="What `Always allow` would remember.")
    editable_rule: Text = Field(default="", description="That rule's glob, if it may be changed.")
    choices: tuple[Text, ...] = Field(description="The first is the safe one.")
    session_id: str | None = Field(default=None, description="The session that asks.")
    asker_id: str | None = Field(default=None, description="Its subagent, if that is who asks.")

    @property
    def text(self) -> str:
        rule = self.rule and f"{ALWAYS_ALLOW} remembers {self.rule}."
        return "\n".join(filter(None, (self.title, self.detail.removesuffix("\n"), rule)))

    def split(self, answer: str) -> tuple[str, str]:
        """Return the choice and the addition of `Deny: REASON` or `Always allow: RULE`.

        Any other answer is returned whole, with no addition.
        """
        found = _WITH_ADDITION.fullmatch(answer.strip())
        if not found or self.kind != "permission":
            return answer, ""
        choice = found[1].capitalize()
        return (choice, found[2]) if choice == DENY or self.editable_rule else (answer, "")


def with_addition(choice: str, addition: str) -> str:
    """Return the answer that `Prompt.split` takes apart."""
    return f"{choice}: {addition.strip()}" if addition.strip() else choice
