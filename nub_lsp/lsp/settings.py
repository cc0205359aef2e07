"""The editor's layer of the configuration."""

import asyncio
import contextlib
from typing import Any

from lsprotocol import types

from nub_lsp.core.record import Json
from nub_lsp.lsp.capabilities import ClientFeatures, dig
from nub_lsp.lsp.rpc.dispatch import Refused, Rpc

FETCH_SECONDS = 2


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
        """Return the settings, once any that are being fetched have come."""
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
