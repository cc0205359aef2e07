"""Asks a server for its tools, prompts and resources."""

from collections.abc import Awaitable, Callable
from typing import Any

from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError
from pydantic import ValidationError

from nub_lsp.config.mcp import McpServer
from nub_lsp.config.settings import selected
from nub_lsp.core.display import clipped
from nub_lsp.core.messages import ToolSpec
from nub_lsp.core.record import Json
from nub_lsp.core.spelling import nearest
from nub_lsp.tools.mcp.listing import McpListing, RemotePrompt, RemoteTool, tool_name
from nub_lsp.tools.mcp.schemas import portable

MAX_PAGES = 50
MAX_DESCRIPTION = 4_000  # each is paid for in every request

_TEXTS = ("name", "title", "description")


async def discover(client: Client, server: McpServer) -> McpListing:
    has = client.server_capabilities
    problems: list[str] = []

    async def extras(fetch: Callable[..., Awaitable[Any]], field: str) -> list[Any]:
        """List prompts or resources. A failure is only noted, so that the tools still work."""
        try:
            return await _all_pages(fetch, field)
        except ConnectionClosedError:
            raise
        except (MCPError, ValidationError) as error:
            problems.append(f"cannot list its {field.replace('_', ' ')}: {error}")
            return []

    tools = _allowed_tools(await _all_pages(client.list_tools, "tools"), server, problems)
    prompts = await extras(client.list_prompts, "prompts") if has.prompts else []
    resources = {}
    if has.resources:
        for each in await extras(client.list_resources, "resources"):
            resources[str(each.uri)] = each.description or each.name
        for each in await extras(client.list_resource_templates, "resource_templates"):
            resources[each.uri_template] = each.description or each.name
    return McpListing(
        tools=tools,
        prompts=tuple(_prompt(server.name, prompt) for prompt in prompts),
        resources=resources,
        instructions=clipped(client.instructions or "", MAX_DESCRIPTION).strip(),
        problems=tuple(problems),
    )


def _allowed_tools(
    listed: list[types.Tool], server: McpServer, problems: list[str]
) -> dict[str, RemoteTool]:
    """Return the usable tools that `allow` selects, and add what is amiss to `problems`."""
    tools = {}
    for tool in sorted(listed, key=lambda tool: tool.name):  # a stable order keeps caches warm
        if selected(tool.name, server.allow):
            try:
                remote = _remote_tool(server.name, tool)
                tools[remote.spec.name] = remote
            except ValueError as error:
                problems.append(f'left out the tool "{tool.name}", as {error}')
    names = [tool.name for tool in listed]
    for pattern in server.allow or ():
        if names and not any(selected(name, [pattern]) for name in names):
            guess = nearest(pattern, names)
            problems.append(f'"{pattern}" in `allow` is none of its tools; the nearest is {guess}')
    return tools


async def mend_tool_list(message: Any, call_next: Callable[[Any], Awaitable[Json]]) -> Json:
    """Repair sloppy entries in a list of tools, as the library would refuse the whole list."""
    result = await call_next(message)
    if message.method != "tools/list" or not isinstance(result.get("tools"), list):
        return result
    mended = []
    for tool in result["tools"]:
        if isinstance(tool, dict) and isinstance(tool.get("name"), str):
            texts = {key: tool[key] for key in _TEXTS if isinstance(tool.get(key), str)}
            schema = tool["inputSchema"] if isinstance(tool.get("inputSchema"), dict) else {}
            schema = {key: value for key, value in schema.items() if value is not None}
            mended.append(texts | {"inputSchema": schema | {"type": "object"}})
    return result | {"tools": mended}


async def _all_pages(fetch: Callable[..., Awaitable[Any]], field: str) -> list[Any]:
    items: list[Any] = []
    cursors: list[str | None] = [None]
    while len(cursors) <= MAX_PAGES:
        try:
            page = await fetch(cursor=cursors[-1])
        except MCPError as error:
            if error.code != types.METHOD_NOT_FOUND:
                raise
            break
        items += getattr(page, field)
        if not page.next_cursor or page.next_cursor in cursors:
            break
        cursors.append(page.next_cursor)
    return items


def _remote_tool(server: str, tool: types.Tool) -> RemoteTool:
    parameters, renamed = portable(tool.input_schema)
    spec = ToolSpec(
        name=tool_name(server, tool.name),
        description=clipped(tool.description or tool.title or tool.name, MAX_DESCRIPTION),
        parameters=parameters,
    )
    return RemoteTool(tool.name, spec, renamed)


def _prompt(server: str, prompt: types.Prompt) -> RemotePrompt:
    arguments = {each.name: bool(each.required) for each in prompt.arguments or ()}
    return RemotePrompt(server, prompt.name, prompt.description or prompt.title or "", arguments)
