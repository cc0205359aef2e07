"""Something that nub asks the user."""

import secrets
from typing import Literal

from pydantic import Field

from nub_lsp.core.record import Record, Text

DENY, ALLOW, ALWAYS_ALLOW, SKIP, CANCEL = "Deny", "Allow", "Always allow", "Skip", "Cancel"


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
    choices: tuple[Text, ...] = Field(description="The first is the safe one.")
    session_id: str | None = Field(default=None, description="The session that asks.")
    asker_id: str | None = Field(default=None, description="Its subagent, if that is who asks.")

    @property
    def text(self) -> str:
        rule = self.rule and f"{ALWAYS_ALLOW} remembers {self.rule}."
        return "\n".join(filter(None, (self.title, self.detail.removesuffix("\n"), rule)))
