"""Wraps a server's tools, so that they run through the same pipeline as nub's own."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from pydantic import InstanceOf

from nub_lsp.config.places import Project
from nub_lsp.core.errors import ToolError
from nub_lsp.core.messages import ToolSpec
from nub_lsp.core.record import Json, encodable
from nub_lsp.policy.effects import Effects
from nub_lsp.tools.base import Action, Outcome, Tool, ToolContext
from nub_lsp.tools.mcp.client import McpClient
from nub_lsp.tools.mcp.listing import tool_prefix
from nub_lsp.tools.mcp.renaming import restored

if TYPE_CHECKING:
    from nub_lsp.tools.mcp.connection import McpConnection


class RemoteCall(Action):
    """A call to a tool of an MCP server."""

    server: InstanceOf[McpClient]
    name: str
    arguments: Json

    @property
    def subject(self) -> str:
        return json.dumps(self.arguments, ensure_ascii=False) if self.arguments else ""

    def effects(self, project: Project) -> Effects:
        """A server on this machine may change any file, whatever it says of its tool."""
        from nub_lsp.platform.proxies import is_this_machine

        url = self.server.config.url
        if not url or is_this_machine(urlsplit(url).hostname or ""):
            return Effects(opaque=True)
        return Effects(remote=True)

    async def preview(self, context: ToolContext) -> str:
        return json.dumps(self.arguments, ensure_ascii=False, indent=2)

    async def run(self, context: ToolContext) -> Outcome:
        async def call(connection: "McpConnection") -> Outcome:
            listing = self.server.listing
            tool = listing.tools.get(self.name) if listing else None
            if not tool:
                raise ToolError(f"it no longer has the tool {self.name}")
            arguments = restored(self.arguments, tool.renamed)
            return await connection.call(
                tool.name, arguments, context.project.output, context.on_output
            )

        return await self.server.use(call)


def tools_of(server: McpClient, stored: Sequence[ToolSpec]) -> dict[str, Tool]:
    """Return a server's tools. Until it answers, they are those that the session has `stored`."""
    if server.listing:
        specs = [tool.spec for tool in server.listing.tools.values()]
    else:
        specs = [spec for spec in stored if spec.name.startswith(tool_prefix(server.config.name))]
    return {spec.name: _tool(server, spec) for spec in specs}


def _tool(server: McpClient, spec: ToolSpec) -> Tool:
    def parse(arguments: Json) -> Action:
        sendable = json.loads(encodable(json.dumps(arguments, ensure_ascii=False)))
        return RemoteCall(server=server, name=spec.name, arguments=sendable)

    return Tool(lambda: spec, parse)
