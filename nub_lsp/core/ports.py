"""The four protocols through which the loop meets the world."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from nub_lsp.core.events import Emit
from nub_lsp.core.messages import AssistantMessage, Message, ToolSpec
from nub_lsp.core.prompt import Prompt


class Request(NamedTuple):
    system: str
    tools: Sequence[ToolSpec]
    messages: Sequence[Message]  # every call is followed by its result
    cache_key: str = ""  # the same for all requests of a session


class Capabilities(NamedTuple):
    """What is known of a model; None where nothing is."""

    max_context: int | None = None  # the budget: configured, served or catalogued
    served_context: int | None = None  # what the server itself reports, a hard limit
    max_output: int | None = None
    images: bool | None = None


class Problem(NamedTuple):
    line: int  # from 1
    message: str
    is_error: bool


Problems = Mapping[Path, Sequence[Problem]]
"""A file that is left out is unknown, which is not the same as free of problems."""


class Model(Protocol):
    @property
    def name(self) -> str:
        """Return its name in the form ENDPOINT/MODEL."""

    async def capabilities(self) -> Capabilities:
        """Return what is known of it. This never raises, and only the first call is slow."""

    async def reply(self, request: Request, emit: Emit) -> AssistantMessage:
        """Stream one whole reply, with retries. Raise ModelError if none comes."""

    async def aclose(self) -> None: ...


class Workspace(Protocol):
    """Files as the user sees them, by real path. Failures are ToolErrors."""

    async def read(self, path: Path) -> bytes | None:
        """Return a file's bytes, or None if there is no such file."""

    async def replace(self, path: Path, old: bytes | None, new: bytes | None) -> bool:
        """Change, or with None delete, the file if it still reads as `old`; else return False."""

    async def move(self, source: Path, target: Path) -> None:
        """Move a file, link or folder to a path where nothing is, keeping any unsaved text."""

    def stamp(self, path: Path) -> object:
        """Return a cheap value that changes whenever the result of `read` would."""

    def unsaved(self) -> Mapping[Path, str]:
        """Return the text of each file whose buffer differs from the disk."""

    async def before_command(self, user: "User") -> None:
        """Get nub's changes onto the disk, which is all that a command sees."""

    async def saved_since(self, time_ns: int, paths: Collection[Path]) -> Mapping[Path, bytes]:
        """Return what the user's editor last wrote to any of these files since that time."""


class LanguageServices(Protocol):
    """What the user's other language servers know."""

    async def problems(self) -> Problems:
        """Return the errors and warnings that they report now."""

    async def problems_after_edit(self, path: Path, before: Problems) -> Problems:
        """Return the same, after a short wait for them to catch up with an edit."""


class User(Protocol):
    @property
    def can_answer(self) -> bool: ...

    async def ask(self, prompt: Prompt) -> str | None:
        """Return the answer, or None for a dismissal. An answer by another way cancels this."""
