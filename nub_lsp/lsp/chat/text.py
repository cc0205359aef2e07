"""The document's text: nub's part, a divider, and the user's part."""

from collections.abc import Callable
from dataclasses import dataclass

from nub_lsp.workspace.text.diff import hunks
from nub_lsp.workspace.text.lines import split_lines, terminated

DIVIDER = '── type below · send with "nub: Send" ──'


@dataclass(frozen=True)
class ChatText:
    above: str
    below: str  # from the divider's own line break on

    @classmethod
    def of(cls, text: str) -> "ChatText | None":
        """Split at the last divider, so that no copy of it makes nub's text the user's."""
        above, divider, below = text.rpartition(DIVIDER)
        return cls(above, below) if divider else None

    @classmethod
    def mended(cls, text: str, typed: str) -> "ChatText":
        """Split a text that has lost its divider, given that `typed` stood below it."""
        if typed.strip():
            above, found, rest = text.rpartition(typed)
            if found and not rest.strip():
                return cls(above, f"\n{typed}\n")
        return cls(text, "\n\n")

    @property
    def typed(self) -> str:
        return self.below.removeprefix("\n").removesuffix("\n")

    def __str__(self) -> str:
        return self.above + DIVIDER + self.below


def without_divider(text: str) -> str:
    return text.replace(DIVIDER, DIVIDER.replace("─", "-"))


def updated(shown: str, wanted: str, is_ours: Callable[[str], bool]) -> str:
    """Return `wanted`, with each line of `shown` that the user wrote left where it is."""
    lines = split_lines(shown)
    pieces = []
    done = 0
    for hunk in hunks(lines, split_lines(wanted)):
        theirs = [line for line in lines[hunk.start : hunk.end] if not is_ours(line)]
        pieces += [*lines[done : hunk.start], *map(terminated, theirs), *hunk.lines]
        done = hunk.end
    return "".join(pieces + lines[done:])
