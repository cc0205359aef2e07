"""The four protocols through which the loop meets the world."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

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
    patch: bool = False  # it was trained to edit with `apply_patch`


class Problem(NamedTuple):
    line: int  # from 1
    message: str
    is_error: bool


Problems = Mapping[Path, Sequence[Problem]]
"""A file that is left out is unknown, which is not the same as free of problems."""


# For each of LSP's position encodings, its codec and the bytes of one unit.
CODE_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class ServerQuestion(NamedTuple):
    """An LSP request for the language server of one file."""

    method: str
    path: Path
    params: dict[str, Any]  # without the position, whose column depends on the server
    line: int | None = None  # of the position, from 0
    prefix: str = ""  # the text before the position on its line
    is_urgent: bool = False  # an edit is waiting for it
    opened_first: tuple[Path, ...] = ()  # files that the server would misread on the disk

    @property
    def columns(self) -> dict[str, int]:
        return {
            encoding: len(self.prefix.encode(codec, "replace")) // unit_bytes
            for encoding, (codec, unit_bytes) in CODE_UNITS.items()
        }

    def params_in(self, encoding: str) -> dict[str, Any]:
        if self.line is None:
            return self.params
        position = {"line": self.line, "character": self.columns[encoding]}
        return {**self.params, "position": position}


class ServerAnswer(NamedTuple):
    server: str  # its name
    result: Any  # as LSP defines it, and not yet checked
    encoding: str  # of the result's columns
    is_indexing: bool = False  # so the result may be incomplete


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

    @property
    def relays(self) -> bool:
        """Whether `ask` reaches them, and they can be made to check closed files."""

    async def ask(self, question: ServerQuestion) -> ServerAnswer | None:
        """Return the answer, or None if no server covers the file. Raises NoAnswerError."""

    async def problems(self, also: Collection[Path] = (), seconds: float = 1.5) -> Problems:
        """Return the errors and warnings that they report now, and for the files in `also`."""

    async def problems_after_edit(
        self, path: Path, before: Problems, also: Collection[Path], seconds: float
    ) -> Problems:
        """Return the same, after a wait of at most `seconds` for them to catch up with an edit."""


class User(Protocol):
    @property
    def can_answer(self) -> bool: ...

    async def ask(self, prompt: Prompt) -> str | None:
        """Return the answer, or None for a dismissal. An answer by another way cancels this."""
