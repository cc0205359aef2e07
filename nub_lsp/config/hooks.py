"""The `[[hook]]` table. Hooks from Claude Code's settings take the same form."""

import re
import shlex
from typing import Literal, get_args

from pydantic import Field, PositiveFloat, field_validator

from nub_lsp.config.section import Section

HookEvent = Literal["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"]
EVENTS: dict[str, HookEvent] = {event.lower(): event for event in get_args(HookEvent)}

_DEFAULT_SECONDS = 600
_PROMPT_SECONDS = 30  # the user is waiting to see their message go
_LIST_OF_NAMES = re.compile(r"[\w\s,|-]*")


class Hook(Section):
    """A command that runs at an event, and is told of it as JSON on its standard input."""

    event: HookEvent
    matcher: str = ""
    run: str = Field(min_length=1, pattern="^[^\x00]*$")
    args: tuple[str, ...] | None = None  # if given, `run` is a program and no shell is used
    timeout: PositiveFloat | None = None
    only_if: str = ""  # a permission rule, such as `Bash(git *)`
    background: bool = False

    @field_validator("event", mode="before")
    @classmethod
    def _in_any_case(cls, event: object) -> object:
        return EVENTS.get(str(event).strip().lower(), event)

    @field_validator("matcher")
    @classmethod
    def _can_be_matched(cls, matcher: str) -> str:
        matcher = "" if matcher.strip() == "*" else matcher.strip()
        try:
            re.compile(matcher)
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"is neither a list of names nor a regex ({error})") from None
        return matcher

    @property
    def seconds(self) -> float:
        default = _PROMPT_SECONDS if self.event == "UserPromptSubmit" else _DEFAULT_SECONDS
        return self.timeout or default

    @property
    def command(self) -> str:
        """Return the whole command, as the user is shown it."""
        return self.run if self.args is None else shlex.join([self.run, *self.args])

    @property
    def title(self) -> str:
        return f'hook "{self.event} {self.matcher}"' if self.matcher else f'hook "{self.event}"'

    def matches(self, *names: str) -> bool:
        """Tell whether the matcher, a list of names or else a regex, takes one of these."""
        if not self.matcher:
            return True
        if _LIST_OF_NAMES.fullmatch(self.matcher):
            listed = re.findall(r"[\w-]+", self.matcher.lower())
            return any(name.lower() in listed for name in names)
        return any(re.search(self.matcher, name) for name in names)
