"""The MCP servers of a folder, kept in step with the settings."""

import asyncio
import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from nub_lsp.config.mcp import McpServer
from nub_lsp.config.settings import Settings

if TYPE_CHECKING:
    from nub_lsp.tools.mcp.client import McpClient
    from nub_lsp.tools.mcp.listing import McpListing, RemotePrompt


class McpPool:
    """Holds a folder's servers. They keep running, with their state, when a profile changes."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._all: dict[str, McpClient] = {}

    async def select(
        self, settings: Settings, root: Path, environ: Mapping[str, str]
    ) -> "McpServers":
        """Return the profile's servers. Stop those that were changed or removed, and start none."""
        outdated = [
            server
            for server in self._all.values()
            if server.config not in settings.mcp or server.root != root
        ]
        for server in outdated:
            del self._all[server.config.name]
        for config in settings.mcp:
            from nub_lsp.tools.mcp.client import McpClient  # many projects have no server

            self._all.setdefault(config.name, McpClient(config, root, environ, self._warn))
            self._all[config.name].environ = environ
        selected = McpServers(tuple(self._all[config.name] for config in settings.servers))
        await asyncio.gather(*(server.stop() for server in outdated))
        return selected

    async def aclose(self) -> None:
        await asyncio.gather(*(server.stop() for server in self._all.values()))


class McpServers(NamedTuple):
    """The servers that one session uses."""

    active: "tuple[McpClient, ...]" = ()

    async def connect(self, *, retry: bool) -> None:
        """Connect them side by side. Without `retry`, pass over one that has failed before."""
        due = [server for server in self.active if retry or server.is_untried]
        await asyncio.gather(*(server.connect() for server in due))

    @property
    def listings(self) -> "list[tuple[McpClient, McpListing]]":
        return [(server, server.listing) for server in self.active if server.listing]

    @property
    def prompts(self) -> "dict[str, tuple[McpClient, RemotePrompt]]":
        """The servers' prompts, by their slash commands."""
        return {
            prompt.command: (server, prompt)
            for server, listing in self.listings
            for prompt in listing.prompts
        }

    @property
    def resources(self) -> dict[str, str]:
        """A description for each, by what follows the `@` of its mention."""
        from nub_lsp.tools.mcp.listing import as_word

        return {
            f"{as_word(server.config.name)}:{uri}": description
            for server, listing in self.listings
            for uri, description in listing.resources.items()
        }

    def named(self, name: str) -> "McpClient | None":
        from nub_lsp.tools.mcp.listing import as_word

        word = as_word(name)
        return next((each for each in self.active if as_word(each.config.name) == word), None)


def fingerprint(servers: Sequence[McpServer]) -> str:
    """Return a digest of the servers' configuration, whether or not they start."""
    identities = json.dumps([server.identity for server in servers], sort_keys=True)
    return hashlib.sha256(identities.encode()).hexdigest()[:12] if servers else ""
