"""Puts text before the user by standard LSP, in forms where it stays text."""

import asyncio
import contextlib
import re
from collections.abc import Sequence
from pathlib import Path

from lsprotocol import types

from nub_lsp.core.display import escape_controls
from nub_lsp.lsp.rpc.dispatch import Refused, Rpc

SHOW_SECONDS = 3
# VS Code turns these into links, even in a plain message, and a link can run a command.
_LINK = re.compile(r"\]\((?=(?:https?|command|file):)", re.IGNORECASE)


def as_inert(text: str) -> str:
    """Return the text in a form where no editor makes a link or a control of it."""
    return _LINK.sub("] (", escape_controls(text))


class Messages:
    def __init__(self, rpc: Rpc) -> None:
        self._rpc = rpc
        self._diagnostics: dict[str, dict[str, Sequence[types.Diagnostic]]] = {}

    def message(self, text: str, kind: types.MessageType = types.MessageType.Info) -> None:
        params = types.ShowMessageParams(kind, as_inert(f"nub: {text}"))
        self._rpc.notify(types.WINDOW_SHOW_MESSAGE, params)

    async def document(self, path: Path, line: int | None = None) -> None:
        """Show a file beside the current one. Helix makes a new split each time."""
        cursor = None
        if line is not None:
            cursor = types.Range(types.Position(line, 0), types.Position(line, 0))
        with contextlib.suppress(Refused, TimeoutError):
            async with asyncio.timeout(SHOW_SECONDS):
                params = types.ShowDocumentParams(path.as_uri(), take_focus=False, selection=cursor)
                await self._rpc.ask(types.WINDOW_SHOW_DOCUMENT, params)

    def diagnostics(self, uri: str, topic: str, items: Sequence[types.Diagnostic]) -> None:
        """Replace one topic's share of a document's diagnostics, which are all one list."""
        topics = self._diagnostics.setdefault(uri, {})
        if list(items) != list(topics.get(topic, ())):
            topics[topic] = items
            everything = [item for share in topics.values() for item in share]
            params = types.PublishDiagnosticsParams(uri, everything)
            self._rpc.notify(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, params)
        if not any(topics.values()):
            del self._diagnostics[uri]
