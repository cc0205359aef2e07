"""Something that nub asks the user."""

import secrets
from typing import Literal

from pydantic import Field

from nub_lsp.core.record import Record, Text

DENY, ALLOW, ALWAYS_ALLOW, SKIP = "Deny", "Allow", "Always allow", "Skip"


class Prompt(Record):
    id: str = Field(default_factory=lambda: secrets.token_hex(4))
    kind: Literal["permission", "question", "choice"] = Field(
        description="Only a question takes free text."
    )
    title: Text
    detail: Text = Field(default="", description="The whole command or diff.")
    rule: Text = Field(default="", description="What `Always allow` would remember.")
    choices: tuple[Text, ...] = Field(description="The first is the safe one.")
