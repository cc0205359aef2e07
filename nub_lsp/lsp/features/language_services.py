"""Fetches other servers' diagnostics from a plugin that offers them."""

import asyncio
import contextlib
from pathlib import Path

from lsprotocol.types import DiagnosticSeverity
from pydantic import ValidationError

from nub_lsp.core.ports import Problem, Problems
from nub_lsp.lsp.buffers.documents import Documents
from nub_lsp.lsp.capabilities import ClientFeatures
from nub_lsp.lsp.ext.protocol import DiagnosticsResult, ForeignDiagnostic
from nub_lsp.lsp.rpc.dispatch import Refused, Rpc
from nub_lsp.lsp.rpc.uris import real_path

ANSWER_SECONDS = 1.5
CATCH_UP_SECONDS = 1.5
UNWATCHED_SECONDS = 0.2
POLL_SECONDS = 0.1


class EditorLanguageServices:
    def __init__(self, rpc: Rpc, client: ClientFeatures, documents: Documents) -> None:
        self._rpc = rpc
        self._offered = client.diagnostics
        self._documents = documents
        self._unwatched: set[str] = set()  # suffixes that we have waited for in vain

    async def problems(self) -> Problems:
        return (await self._fetch())[0]

    async def problems_after_edit(self, path: Path, before: Problems) -> Problems:
        """Return the problems once the other servers have caught up with an edit, or time is up."""
        latest: Problems = {}
        if not self._offered or not self._documents.at(path):
            return latest
        seconds = UNWATCHED_SECONDS if path.suffix in self._unwatched else CATCH_UP_SECONDS
        self._unwatched.add(path.suffix)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while True:
                    latest, current = await self._fetch()
                    if path in current or _errors(latest, path) - _errors(before, path):
                        break
                    await asyncio.sleep(POLL_SECONDS)
        return latest

    async def _fetch(self) -> tuple[Problems, set[Path]]:
        """Return the problems, and the files whose list is known to be for their present text."""
        problems = {}
        current = set()
        for file in (await self._request()).files:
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

    async def _request(self) -> DiagnosticsResult:
        if self._offered:
            with contextlib.suppress(Refused, TimeoutError, ValidationError):
                async with asyncio.timeout(ANSWER_SECONDS):
                    reply = await self._rpc.ask("nub/diagnostics", {})
                return DiagnosticsResult.model_validate(reply)
        return DiagnosticsResult(files=())


def _matters(diagnostic: ForeignDiagnostic) -> bool:
    return diagnostic.source != "nub" and (diagnostic.severity or 1) <= DiagnosticSeverity.Warning


def _problem(diagnostic: ForeignDiagnostic) -> Problem:
    is_error = (diagnostic.severity or 1) == DiagnosticSeverity.Error
    return Problem(diagnostic.range.start.line + 1, diagnostic.described, is_error)


def _errors(problems: Problems, path: Path) -> set[str]:
    return {problem.message for problem in problems.get(path, ()) if problem.is_error}
