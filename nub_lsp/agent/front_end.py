"""What a front end gives the agent."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from nub_lsp.config.layers import Flags
from nub_lsp.config.places import Project
from nub_lsp.core.ports import LanguageServices, Problems, ServerQuestion, User, Workspace
from nub_lsp.core.record import Json


class NoLanguageServices:
    """Stands in where no other language server can be asked, so nothing is known of any file."""

    relays = False

    async def ask(self, question: ServerQuestion) -> None:
        return None

    async def problems(self, also: Collection[Path] = (), seconds: float = 0) -> Problems:
        return {}

    async def problems_after_edit(
        self, path: Path, before: Problems, also: Collection[Path], seconds: float
    ) -> Problems:
        return {}


async def _no_settings() -> Json:
    return {}


class FrontEnd(NamedTuple):
    project: Callable[[], Project]  # an editor's folders can change
    workspace: Workspace
    user: User
    flags: Flags = Flags()
    editor_settings: Callable[[], Awaitable[Json]] = _no_settings
    language_services: LanguageServices = NoLanguageServices()
    texts_as_opened: Callable[[], Mapping[Path, str]] = dict  # of the files that are open
    draws_transcript: bool = True  # print mode does not, and is spared the work
