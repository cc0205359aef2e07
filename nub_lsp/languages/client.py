"""Drives one language server that nub has started, as an editor would."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NamedTuple

from nub_lsp.config.places import Project
from nub_lsp.core.errors import NoAnswerError, NoServerError
from nub_lsp.core.ports import Problem, Problems, ServerAnswer, ServerQuestion, Workspace
from nub_lsp.languages import answers
from nub_lsp.languages.connection import Connection
from nub_lsp.languages.mirror import Mirror
from nub_lsp.platform.processes import Process

INDEXING_SECONDS = 8  # after that, the answer is marked as perhaps incomplete
QUIET_SECONDS = 0.25  # a server may publish a file's problems in several rounds
POLL_SECONDS = 0.02

_PROVIDERS = {
    "textDocument/definition": ("definitionProvider",),
    "textDocument/references": ("referencesProvider",),
    "textDocument/rename": ("renameProvider",),
    "workspace/symbol": ("workspaceSymbolProvider",),
    "workspace/willRenameFiles": ("workspace", "fileOperations", "willRename"),
}
_CAPABILITIES = {
    "general": {"positionEncodings": ["utf-16", "utf-8", "utf-32"]},
    "window": {"workDoneProgress": True},
    "workspace": {
        "configuration": True,
        "workspaceFolders": True,
        "didChangeWatchedFiles": {"dynamicRegistration": True},
        "fileOperations": {"willRename": True},
        "workspaceEdit": {"documentChanges": True},
    },
    "textDocument": {"diagnostic": {}, "publishDiagnostics": {"versionSupport": True}},
}


class _Published(NamedTuple):
    problems: list[Problem]
    at: float


class LanguageClient:
    """Initializes a server in the background, asks it questions, and collects its problems."""

    def __init__(
        self,
        name: str,
        process: Process,
        project: Project,
        workspace: Workspace,
        covers: Callable[[Path], bool],
    ) -> None:
        self.name = name
        self.covers = covers
        self.was_asked = False
        self._folders = [{"uri": each.as_uri(), "name": each.name} for each in project.folders]
        handlers: dict[str, Callable[[Any], Any]] = {
            "$/progress": self._on_progress,
            "textDocument/publishDiagnostics": self._on_published,
            "workspace/configuration": lambda params: [None for _ in params["items"]],
            "workspace/workspaceFolders": lambda _: self._folders,
            "workspace/applyEdit": lambda _: {"applied": False},
            "workspace/diagnostic/refresh": lambda _: None,
            "window/workDoneProgress/create": lambda _: None,
            "window/showMessageRequest": lambda _: None,
            "client/registerCapability": lambda _: None,
            "client/unregisterCapability": lambda _: None,
        }
        self._connection = Connection(name, process, handlers)
        self._mirror = Mirror(self._connection.notify, workspace, project.folders, covers)
        self._capabilities: Any = None
        self._failure = ""  # why it could not be initialized
        self._work: set[str] = set()  # the tokens of its progress reports that have not ended
        self._published: dict[Path, _Published] = {}
        self._starting = asyncio.create_task(self._initialize())

    @property
    def has_ended(self) -> bool:
        return bool(self._failure) or self._connection.has_ended

    @property
    def is_ready(self) -> bool:
        return self._capabilities is not None

    async def until_ready(self) -> None:
        await asyncio.shield(self._starting)
        if self._failure:
            raise NoAnswerError(self._failure)

    async def ask(self, question: ServerQuestion) -> ServerAnswer:
        """Return the server's answer, or raise NoAnswerError. The caller sets the time limit."""
        await self.until_ready()
        if _dig(self._capabilities, *_PROVIDERS[question.method]) in (None, False):
            raise NoServerError(f"no language server, as {self.name} lacks {question.method}")
        wanted = [*filter(self.covers, question.opened_first), question.path]
        await self._mirror.update(wanted, in_a_hurry=question.is_urgent)
        if not question.is_urgent:
            await self._until(lambda: not self._work, INDEXING_SECONDS)
        is_indexing = bool(self._work)
        encoding = self._capabilities.get("positionEncoding") or "utf-16"
        if encoding not in question.columns:
            raise answers.nonsense(self.name)
        result = await self._connection.request(question.method, question.params_in(encoding))
        return ServerAnswer(self.name, result, encoding, is_indexing)

    async def problems(self, paths: Collection[Path], seconds: float, is_urgent: bool) -> Problems:
        """Return the problems of those files that the server has checked within the time."""
        found: dict[Path, list[Problem]] = {}
        with contextlib.suppress(TimeoutError, NoAnswerError):
            async with asyncio.timeout(seconds):
                await self.until_ready()
                await self._mirror.update(paths, in_a_hurry=is_urgent)
                paths = [path for path in paths if self._mirror.version_of(path)]
                if self._capabilities.get("diagnosticProvider") not in (None, False):
                    await asyncio.gather(*(self._pull(path, found) for path in paths))
                    return found
                await self._until(lambda: all(map(self._has_settled, paths)), seconds)
        # Some servers do not publish a list again if it has stayed the same.
        known = {path: self._published[path].problems for path in paths if path in self._published}
        return found or ({} if self.has_ended else known)

    async def aclose(self) -> None:
        self._starting.cancel()
        await self._connection.aclose()

    async def _initialize(self) -> None:
        params = {
            "processId": None,  # a sandbox hides nub's process, and the keeper ends the server
            "clientInfo": {"name": "nub"},
            "rootUri": self._folders[0]["uri"],
            "workspaceFolders": self._folders,
            "capabilities": _CAPABILITIES,
        }
        try:
            capabilities = _dig(
                await self._connection.request("initialize", params), "capabilities"
            )
            if not isinstance(capabilities, dict):
                raise answers.nonsense(self.name)
        except NoAnswerError as error:
            self._failure = str(error)
            return
        self._connection.notify("initialized", {})
        self._capabilities = capabilities

    async def _pull(self, path: Path, found: dict[Path, list[Problem]]) -> None:
        """Add a file's problems to `found`, where they stay if the time for the others runs out."""
        params = {"textDocument": {"uri": path.as_uri()}}
        with contextlib.suppress(NoAnswerError):
            report = await self._connection.request("textDocument/diagnostic", params)
            found[path] = answers.problems(self.name, _dig(report, "items"))

    def _has_settled(self, path: Path) -> bool:
        published = self._published.get(path)
        if published is None or published.at < self._mirror.changed_at:
            return False
        return time.monotonic() - published.at > QUIET_SECONDS

    async def _until(self, condition: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not (condition() or self.has_ended or time.monotonic() > deadline):
            await asyncio.sleep(POLL_SECONDS)

    def _on_progress(self, params: Any) -> None:
        token = str(_dig(params, "token"))
        kind = _dig(params, "value", "kind")
        if kind == "begin":
            self._work.add(token)
        elif kind == "end":
            self._work.discard(token)

    def _on_published(self, params: Any) -> None:
        path = answers.path_of(str(_dig(params, "uri")))
        if path and _dig(params, "version") in (None, self._mirror.version_of(path)):
            with contextlib.suppress(NoAnswerError):
                problems = answers.problems(self.name, _dig(params, "diagnostics"))
                self._published[path] = _Published(problems, time.monotonic())


def _dig(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data
