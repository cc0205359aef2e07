"""The editor's folders, and its layer of the configuration."""

import asyncio
import contextlib
from pathlib import Path
from typing import Any

from lsprotocol import types

from nub_lsp.config.places import Project, real
from nub_lsp.core.record import Json
from nub_lsp.lsp.buffers.documents import Documents
from nub_lsp.lsp.capabilities import ClientFeatures, dig
from nub_lsp.lsp.rpc.dispatch import Refused, Rpc
from nub_lsp.lsp.rpc.uris import real_path

FETCH_SECONDS = 2


class Folders:
    """Follows the editor's workspace folders, which make up the project."""

    def __init__(self, params: Any, documents: Documents) -> None:
        self._documents = documents
        documents.folder = lambda: self.project().cwd
        root = dig(params, "rootPath")
        self._paths = (
            _paths(dig(params, "workspaceFolders"))
            or _paths([{"uri": dig(params, "rootUri")}])
            or ([real(Path(root))] if root and isinstance(root, str) else [])
        )

    def did_change(self, params: Any) -> None:
        removed = _paths(dig(params, "event", "removed"))
        added = _paths(dig(params, "event", "added"))
        self._paths = [path for path in self._paths if path not in (*removed, *added)] + added

    def project(self) -> Project:
        if self._paths:
            return Project.of(self._paths)
        # With no folder, the folders of the open files are all that the user has shown us.
        files = [document.path for document in self._documents if not document.is_untitled]
        folders = [path.parent for path in files] or [real(Path.home())]
        return Project(None, folders[-1], tuple(dict.fromkeys(reversed(folders))))


class EditorSettings:
    """`initializationOptions`, overlaid by the `nub` section of the editor's configuration."""

    def __init__(self, rpc: Rpc, client: ClientFeatures, params: Any) -> None:
        self._rpc = rpc
        self._client = client
        options = dig(params, "initializationOptions")
        self._initial = _table(dig(options, "nub") or options)
        self._section: Json = {}
        self._fetching: asyncio.Task[None] | None = None

    def did_change(self, params: Any) -> None:
        if isinstance(pushed := dig(params, "settings", "nub"), dict):
            self._section = pushed
        if self._client.configuration:
            self._fetching = asyncio.create_task(self._fetch())

    async def current(self) -> Json:
        if self._fetching and not self._fetching.done():
            await asyncio.wait([self._fetching])
        return self._initial | self._section

    async def _fetch(self) -> None:
        params = types.ConfigurationParams([types.ConfigurationItem(section="nub")])
        with contextlib.suppress(Refused, TimeoutError):
            async with asyncio.timeout(FETCH_SECONDS):
                match await self._rpc.ask(types.WORKSPACE_CONFIGURATION, params):
                    case [dict(section)]:
                        self._section = section


def _table(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _paths(folders: Any) -> list[Path]:
    uris = [dig(folder, "uri") for folder in folders] if isinstance(folders, list) else []
    return [path for uri in uris if isinstance(uri, str) and (path := real_path(uri))]
