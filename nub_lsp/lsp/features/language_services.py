"""Reaches the editor's other language servers, through a plugin that offers that."""

import asyncio
import contextlib
from collections.abc import Collection
from pathlib import Path

from lsprotocol.types import DiagnosticSeverity
from pydantic import ValidationError

from nub_lsp.core.display import one_line
from nub_lsp.core.errors import NoAnswerError
from nub_lsp.core.ports import Problem, Problems, ServerAnswer, ServerQuestion
from nub_lsp.lsp.buffers.documents import Documents
from nub_lsp.lsp.capabilities import ClientFeatures
from nub_lsp.lsp.ext.protocol import DiagnosticsResult, ForeignDiagnostic, SymbolsResult
from nub_lsp.lsp.rpc.dispatch import Refused, Rpc
from nub_lsp.workspace.uris import real_path

ANSWER_SECONDS = 1.5
INDEXING_MILLISECONDS = 8_000
CHECKING_SHARE = 0.8  # of the time, so that the plugin's reply still comes within it
UNWATCHED_SECONDS = 0.2
POLL_SECONDS = 0.1


class EditorLanguageServices:
    def __init__(self, rpc: Rpc, client: ClientFeatures, documents: Documents) -> None:
        self._rpc = rpc
        self.relays = client.symbols
        self._offered = client.diagnostics
        self._documents = documents
        self._unwatched: set[str] = set()  # suffixes that we have waited for in vain

    async def ask(self, question: ServerQuestion) -> ServerAnswer | None:
        params = {
            "uri": question.path.as_uri(),
            "method": question.method,
            "params": question.params_in("utf-16"),
            "columns": question.columns,
            "milliseconds": 0 if question.is_urgent else INDEXING_MILLISECONDS,
        }
        try:
            with self._documents.unattended(question.path):
                reply = SymbolsResult.model_validate(await self._rpc.ask("nub/symbols", params))
        except (Refused, ValidationError) as error:
            raise NoAnswerError(f"the editor gave no answer: {one_line(str(error), 200)}") from None
        if reply.server is None:
            return None
        if reply.error:
            raise NoAnswerError(f"{reply.server} refused: {one_line(reply.error, 300)}")
        return ServerAnswer(reply.server, reply.result, reply.encoding, reply.indexing)

    async def problems(
        self, also: Collection[Path] = (), seconds: float = ANSWER_SECONDS
    ) -> Problems:
        return (await self._fetch(also, seconds))[0]

    async def problems_after_edit(
        self, path: Path, before: Problems, also: Collection[Path], seconds: float
    ) -> Problems:
        """Return the problems once the other servers have caught up with an edit, or time is up."""
        latest: Problems = {}
        if not self._offered or not (also or self._documents.at(path)):
            return latest
        if path.suffix in self._unwatched and not also:
            seconds = UNWATCHED_SECONDS
        self._unwatched.add(path.suffix)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while True:
                    latest, current = await self._fetch(also, seconds)
                    has_news = _errors(latest, path) - _errors(before, path)
                    if current >= {path, *also} or (has_news and not also):
                        break
                    await asyncio.sleep(POLL_SECONDS)
        return latest

    async def _fetch(self, also: Collection[Path], seconds: float) -> tuple[Problems, set[Path]]:
        """Return the problems, and the files whose list is known to be for their present text."""
        problems = {}
        current = set()
        for file in (await self._request(also, seconds)).files:
            if not (path := real_path(file.uri)):
                continue
            self._unwatched.discard(path.suffix)
            document = self._documents.at(path)
            if document and file.version is not None:
                if file.version != document.version:
                    continue  # about an older text, so the present one is unknown
                current.add(path)
            problems[path] = [_problem(each) for each in file.diagnostics if _matters(each)]
        return problems, current

    async def _request(self, also: Collection[Path], seconds: float) -> DiagnosticsResult:
        params = {}
        if also and self.relays:
            milliseconds = round(seconds * CHECKING_SHARE * 1000)
            params = {"check": [path.as_uri() for path in also], "milliseconds": milliseconds}
        if self._offered:
            with contextlib.suppress(Refused, TimeoutError, ValidationError):
                async with asyncio.timeout(seconds):
                    with self._documents.unattended(*also):
                        reply = await self._rpc.ask("nub/diagnostics", params)
                return DiagnosticsResult.model_validate(reply)
        return DiagnosticsResult(files=())


def _matters(diagnostic: ForeignDiagnostic) -> bool:
    return diagnostic.source != "nub" and (diagnostic.severity or 1) <= DiagnosticSeverity.Warning


def _problem(diagnostic: ForeignDiagnostic) -> Problem:
    is_error = (diagnostic.severity or 1) == DiagnosticSeverity.Error
    return Problem(diagnostic.range.start.line + 1, diagnostic.described, is_error)


def _errors(problems: Problems, path: Path) -> set[str]:
    return {problem.message for problem in problems.get(path, ()) if problem.is_error}
