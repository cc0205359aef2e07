"""Takes a shell command apart.

Only simple commands, joined by operators, are understood to the letter, and only those can run by
a rule. Anything else goes to `complex_script.py`, which finds enough of it for the deny lists.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

_STREAMS = ("/dev/null", "/dev/stdout", "/dev/stderr")


class Part(NamedTuple):
    """One simple command."""

    source: str  # as written, with its leading assignments
    words: tuple[str, ...]  # unquoted, without them
    assignments: tuple[str, ...] = ()
    globs: tuple[str | None, ...] = ()  # for each word, the pattern that the shell expands
    then: str = ";"  # the operator that follows it
    start: int = 0  # where its first word stands in the command
    end_of_name: int = 0


@dataclass
class Script:
    parts: list[Part] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)  # by redirection
    writes: list[str] = field(default_factory=list)
    plain: bool = True  # the fields above are all that it does

    def note_redirection(self, target: str, is_input: bool) -> None:
        if target not in _STREAMS:
            (self.reads if is_input else self.writes).append(target)


def parse(command: str) -> Script:
    """Return the simple commands and redirections in a command, and whether that is all of it."""
    from nub_lsp.policy.simple_script import scan

    if script := scan(command):
        return script
    from nub_lsp.policy.complex_script import search

    return search(command)
