"""The command that shows the MCP servers, restarts them and logs in to them."""

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.commands.base import Command
from nub_lsp.agent.output import Block, Output, Table
from nub_lsp.agent.turn.setup import build_setup, servers_of
from nub_lsp.config.settings import Settings, selected
from nub_lsp.core.display import counted, escape_controls, one_line
from nub_lsp.core.errors import NubError, ToolError, UsageError
from nub_lsp.core.events import Notice
from nub_lsp.core.spelling import nearest
from nub_lsp.platform.browser import open_in_browser
from nub_lsp.session import history
from nub_lsp.tools.mcp.client import McpClient
from nub_lsp.tools.mcp.listing import as_word

USAGE = "/mcp [reload|login NAME|logout NAME]"
MAX_RESOURCES = 20


async def has_prompt(agent: Agent, command: str) -> bool:
    """Tell whether `SERVER:NAME` is a server's prompt. This starts that server."""
    servers = await servers_of(agent, (await agent.approved()).settings)
    if not (server := servers.named(command.partition(":")[0])):
        return False
    await server.connect()
    if not server.listing:
        raise NubError(server.describe(f"it is not available: {server.problem}"))
    return command in servers.prompts


async def _mcp(agent: Agent, argument: str) -> Output:
    words = argument.split(maxsplit=1)
    names_a_server = len(words) == 2 and words[0] in ("login", "logout")
    if not names_a_server and words not in ([], ["reload"]):
        raise UsageError(f"usage: {USAGE}")
    settings = (await agent.approved()).settings
    servers = await servers_of(agent, settings)
    if names_a_server:
        server = _remote_server(agent, words[1])
        if words[0] == "logout":
            return await _log_out(server)
        await _log_in(agent, server)
        await _renew_tools(agent, settings)
        return _describe(server, settings)
    if words:
        await agent.folder.mcp.aclose()
        await _renew_tools(agent, settings)
    else:
        await servers.connect(retry=True)
    blocks: list[Block] = []
    for server in servers.active:
        blocks += [*_describe(server, settings), ""]
    for config in settings.mcp:
        if config not in settings.servers:
            unused = f'{config.name}: not in the profile "{settings.profile_name}"'
            blocks += [escape_controls(unused), ""]
    return blocks[:-1] or "no MCP servers are in use; they come from [[mcp]] tables and .mcp.json"


async def _renew_tools(agent: Agent, settings: Settings) -> None:
    """Store the tool list anew. This voids the provider's cache, so only the user asks for it."""
    session = agent.session
    agent.claim()
    setup = (await build_setup(agent, settings, renewing=True)).new_setup()
    if (stored := history.setup(session.branch)) and setup.tools != stored.tools:
        session.add(setup)


def _remote_server(agent: Agent, name: str) -> McpClient:
    if not (server := agent.servers.named(name)):
        names = [each.config.name for each in agent.servers.active]
        hint = f'; the nearest is "{nearest(name, names)}"' if names else ""
        raise UsageError(f'there is no mcp server "{name}"{hint}')
    if not server.config.url:
        raise UsageError(server.describe("it is a command, with no login; give it keys in `env`"))
    return server


async def _log_in(agent: Agent, server: McpClient) -> None:
    async def open_url(url: str) -> None:
        agent.emit(Notice(text=f"log in with your browser; if none opens, visit {url}"))
        open_in_browser(url, server.environ)

    try:
        await (await server.new_connection()).log_in(open_url)
    except NubError as error:
        raise NubError(server.describe(f"the login failed: {error}")) from None
    await server.stop()
    agent.emit(Notice(text=f"logged in to {server.config.name}"))


async def _log_out(server: McpClient) -> str:
    await server.stop()
    try:
        known = await (await server.new_connection()).log_out()
    except ToolError as error:
        raise NubError(server.describe(str(error))) from None
    return f"{'logged out of' if known else 'not logged in to'} {server.config.name}"


def _describe(server: McpClient, settings: Settings) -> list[Block]:
    config, listing = server.config, server.listing
    if not listing or not server.is_connected:
        heading = f"{config.name}: not connected ({config.target})"
        return [escape_controls(f"{heading}\n  {server.clean(server.problem)}")]
    rows = [
        (name, tool.spec.description)
        for name, tool in listing.tools.items()
        if selected(name, settings.profile.tools)
    ]
    heading = f"{config.name}: {counted(len(rows), 'tool')} ({config.target})"
    rows += [(prompt.usage, prompt.description) for prompt in listing.prompts]
    resources = [
        (f"@{as_word(config.name)}:{uri}", text) for uri, text in listing.resources.items()
    ]
    rows += resources[:MAX_RESOURCES]
    if rest := resources[MAX_RESOURCES:]:
        rows.append((f"and {counted(len(rest), 'more resource')}", ""))
    table = Table([(f"  {one_line(name, 200)}", one_line(text, 60)) for name, text in rows])
    return [escape_controls(heading), table] if table else [escape_controls(heading)]


COMMANDS = (
    Command(USAGE, "list the MCP servers, restart them, or sign in to one", _mcp, only_shows=True),
)
