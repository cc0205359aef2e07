"""What nub needs of a sandbox, whichever system provides it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from nub_lsp.config.places import Project
from nub_lsp.config.settings import Rules
from nub_lsp.policy.paths import Paths
from nub_lsp.policy.script import parse

_WRITING_GIT_COMMANDS = frozenset((
    "add", "commit", "mv", "rm", "restore", "reset", "checkout", "switch", "stash", "merge",
    "rebase", "cherry-pick", "revert", "branch", "tag", "fetch", "pull", "push",
))  # fmt: skip


class Sandbox(Protocol):
    @property
    def scratch(self) -> Path:
        """Return the private temporary folder, which the confined commands share."""

    async def obstacle(self) -> str:
        """Return why commands cannot be confined here, or an empty string if they can."""

    async def wrapper(
        self, project: Project, paths: Paths, readable: Sequence[Path], rules: Rules
    ) -> list[str]:
        """Return the words to put before one command. There must be no obstacle."""

    def close(self) -> None:
        """Remove the temporary folder."""


def writes_to_git(command: str) -> bool:
    """Tell whether a command could only fail in the sandbox, where `.git` is read-only.

    Beside another program it does not count, as that one would leave the sandbox too.
    """
    commands = [part.words for part in parse(command).parts]
    if not all(words and words[0] in ("git", "cd", "cat", "head", "tail") for words in commands):
        return False
    subcommands = (words[1] for words in commands if words[0] == "git" and len(words) > 1)
    return not _WRITING_GIT_COMMANDS.isdisjoint(subcommands)
