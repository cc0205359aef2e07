"""The command that shows the MCP servers, restarts them and logs in to them."""

from nub_lsp.agent.commands.base import Command, table
from nub_lsp.agent.conversation import Conversation
from nub_lsp.agent.turn.setup import build_setup, servers_of
from nub_lsp.config.settings import Settings, selected
from nub_lsp.core.display import counted, escape_controls, one_line
from nub_lsp.core.errors import NubError, ToolError, UsageError
from nub_lsp.core.events import Notice
from nub_lsp.core.spelling import nearest
from nub_lsp.platform.browser import open_in_browser
from nub_lsp.session import history
from nub_lsp.tools.mcp.client import McpClient
from nub_lsp.tools.mcp.offer import as_word

USAGE = "/mcp [reload|login NAME|logout NAME]"
MAX_RESOURCES = 20


async def has_prompt(conversation: Conversation, command: str) -> bool:
    servers = await servers_of(conversation, (await conversation.approved()).settings)
    if not (server := servers.named(command.partition(":")[0])):
        return False
    await server.connect()
    if not server.offer:
        raise NubError(server.describe(f"it is not available: {server.problem}"))
    return command in servers.prompts


async def _mcp(conversation: Conversation, argument: str) -> str:
    words = argument.split(maxsplit=1)
    if words not in ([], ["reload"]) and words[:-1] not in (["login"], ["logout"]):
        raise UsageError(f"usage: {USAGE}")
    settings = (await conversation.approved()).settings
    servers = await servers_of(conversation, settings)
    if words[1:]:
        server = _remote_server(conversation, words[1])
        if words[0] == "logout":
            return await _log_out(server)
        await _log_in(conversation, server)
        await _renew_tools(conversation, settings)
        return escape_controls(_describe(server, settings))
    if words:
        await servers.aclose()
        await _renew_tools(conversation, settings)
    else:
        await servers.connect(retry=True)
    blocks = [_describe(server, settings) for server in servers.active]
    blocks += [
        f'{config.name}: not in the profile "{settings.profile_name}"'
        for config in settings.mcp
        if config not in settings.servers
    ]
    advice = "no MCP servers are in use; they come from [[mcp]] tables and .mcp.json"
    return escape_controls("\n\n".join(blocks)) or advice


async def _renew_tools(conversation: Conversation, settings: Settings) -> None:
    """This voids the provider's cache, which is why only the user brings it about."""
    session = conversation.session
    session.claim()
    setup = (await build_setup(conversation, settings, renewing=True)).new_setup()
    if (stored := history.setup(session.branch)) and setup.tools != stored.tools:
        session.add(setup)


def _remote_server(conversation: Conversation, name: str) -> McpClient:
    if not (server := conversation.servers.named(name)):
        names = [each.config.name for each in conversation.servers.active]
        hint = f'; the nearest is "{nearest(name, names)}"' if names else ""
        raise UsageError(f'there is no mcp server "{name}"{hint}')
    if not server.config.url:
        raise UsageError(server.describe("it is a command, with no login; give it keys in `env`"))
    return server


async def _log_in(conversation: Conversation, server: McpClient) -> None:
    async def open_url(url: str) -> None:
        conversation.host.emit(Notice(text=f"log in with your browser; if none opens, visit {url}"))
        open_in_browser(url, server.environ)

    try:
        await (await server.new_link()).log_in(open_url)
    except NubError as error:
        raise NubError(server.describe(f"the login failed: {error}")) from None
    await server.stop()
    conversation.host.emit(Notice(text=f"logged in to {server.config.name}"))


async def _log_out(server: McpClient) -> str:
    await server.stop()
    try:
        known = await (await server.new_link()).log_out()
    except ToolError as error:
        raise NubError(server.describe(str(error))) from None
    return f"{'logged out of' if known else 'not logged in to'} {server.config.name}"


def _describe(server: McpClient, settings: Settings) -> str:
    config, offer = server.config, server.offer
    if not offer or not server.is_connected:
        return f"{config.name}: not connected ({config.target})\n  {server.clean(server.problem)}"
    rows = [
        (name, tool.spec.description)
        for name, tool in offer.tools.items()
        if selected(name, settings.profile.tools)
    ]
    heading = f"{config.name}: {counted(len(rows), 'tool')} ({config.target})"
    rows += [(prompt.usage, prompt.description) for prompt in offer.prompts]
    resources = [(f"@{as_word(config.name)}:{uri}", text) for uri, text in offer.resources.items()]
    rows += resources[:MAX_RESOURCES]
    if rest := resources[MAX_RESOURCES:]:
        rows.append((f"and {counted(len(rest), 'more resource')}", ""))
    lines = table([(f"  {one_line(name, 200)}", one_line(text, 60)) for name, text in rows])
    return f"{heading}\n{lines}".rstrip()


COMMANDS = (Command(USAGE, "list the MCP servers, restart them, or log in to one", _mcp),)
