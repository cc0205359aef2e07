"""What nub needs of a sandbox, whichever system provides it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from nub_lsp.config.places import Project
from nub_lsp.policy.paths import Paths


class Sandbox(Protocol):
    @property
    def scratch(self) -> Path:
        """Return the private temporary folder, which the confined commands share."""

    async def obstacle(self) -> str:
        """Return why commands cannot be confined here, or an empty string if they can."""

    async def wrapper(
        self, project: Project, paths: Paths, readable: Sequence[Path], network: bool
    ) -> list[str]:
        """Return the words to put before one command. There must be no obstacle."""

    def close(self) -> None:
        """Remove the temporary folder."""
