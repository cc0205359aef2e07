"""How a subagent or a background task differs from a session that the user talks to."""

from typing import Literal, NamedTuple

from nub_lsp.config.settings import selected


class Role(NamedTuple):
    kind: Literal["session", "subagent", "task"] = "session"
    label: str = ""  # what the user knows it by, in its prompts too
    definition: str = ""  # the name of a subagent's kind
    system: str = ""  # in place of nub's own system prompt
    note: str = ""  # added to the system prompt
    tools: tuple[str, ...] | None = None  # globs that narrow the profile's tools
    without: tuple[str, ...] = ()
    read_only: bool = False

    @property
    def may_change_files(self) -> bool:
        """Tell whether it has both `edit` and `write`, which a rename by `symbol` needs."""
        return self.keeps("edit") and self.keeps("write")

    def keeps(self, tool: str) -> bool:
        return selected(tool, self.tools) and not selected(tool, self.without)
