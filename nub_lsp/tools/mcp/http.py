"""The transport to a server at a URL, and the login to it."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import httpx2
from mcp.client import oauth
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from nub_lsp.config.mcp import McpServer
from nub_lsp.config.places import state_home
from nub_lsp.core.errors import ToolError
from nub_lsp.platform.proxies import PROXY_FORMS, proxy_for
from nub_lsp.platform.tls import tls_context
from nub_lsp.tools.mcp.stdio import MAX_MESSAGE_BYTES

CONNECT_SECONDS = 30


class _Router(httpx2.AsyncBaseTransport):
    """Chooses the proxy for each request, as a login involves other hosts than the server's."""

    def __init__(self, server: McpServer) -> None:
        self._tls = tls_context(server.ca_file)
        self._transports: dict[str | None, httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        proxy = proxy_for(str(request.url), os.environ)
        if proxy not in self._transports:
            route = self._route(proxy) if proxy else None
            self._transports[proxy] = httpx2.AsyncHTTPTransport(verify=self._tls, proxy=route)
        return await self._transports[proxy].handle_async_request(request)

    async def aclose(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()

    def _route(self, proxy: str) -> httpx2.Proxy:
        tls = self._tls if proxy.startswith("https:") else None
        try:
            return httpx2.Proxy(proxy, ssl_context=tls)
        except (ValueError, httpx2.InvalidURL):
            raise httpx2.ProxyError(f"the proxy must be {PROXY_FORMS}") from None


def _client(server: McpServer, **settings: Any) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(transport=_Router(server), trust_env=False, **settings)


@asynccontextmanager
async def http_transport(server: McpServer, refusals: list[int]) -> AsyncIterator[Any]:
    """Open the streams. `refusals` gets a failed request's status, which the library drops."""

    async def note(response: httpx2.Response) -> None:
        if response.request.method == "POST":
            refusals[:] = [response.status_code] if response.is_error else []

    auth = None if has_own_credentials(server) else authorisation(server)
    timeout = httpx2.Timeout(CONNECT_SECONDS, read=None)  # each request has its own deadline
    client = _client(
        server, headers=server.headers, auth=auth, timeout=timeout, event_hooks={"response": [note]}
    )
    if server.type == "sse":
        async with sse_client(
            server.url,
            httpx_client_factory=lambda headers=None, timeout=None, auth=None: client,
            max_sse_event_size=MAX_MESSAGE_BYTES,
        ) as streams:
            yield streams
        return
    async with (
        client,
        streamable_http_client(
            server.url,
            http_client=client,
            max_sse_event_size=MAX_MESSAGE_BYTES,
            keep_open_on_network_error=True,
        ) as streams,
    ):
        yield streams


def has_own_credentials(server: McpServer) -> bool:
    """Tell whether the URL or the headers hold credentials, so that no login is needed."""
    url = httpx2.URL(server.url)
    if url.scheme not in ("http", "https") or not url.host:
        raise ToolError("its url must start with http:// or https://")
    return bool(url.userinfo) or "authorization" in map(str.lower, server.headers)


def authorisation(
    server: McpServer, open_url: Callable[[str], Awaitable[None]] | None = None
) -> oauth.UserAuth:
    """Return the handler that uses and renews stored tokens. With `open_url` it can log in."""
    settings = oauth.ServerSettings(scopes=server.scopes)
    if given := server.oauth:
        settings = oauth.ServerSettings(
            scopes=server.scopes,
            client=oauth.RegisteredClient(**given.model_dump(exclude={"redirect_uri"})),
            redirect_uri=given.redirect_uri,
            allow_fixed_redirect_uri=True,  # the issuer is pinned, so none can pose as another
        )
    app = oauth.OAuthApp(
        "nub",
        # A key kept beside the tokens would protect nothing; the file's mode does.
        store=oauth.FileOAuthStore(state_home() / "mcp", encryption_key=None),
        authorization_handler=open_url and partial(oauth.authorize_in_browser, open_url=open_url),
        http_client_factory=partial(_client, server),
        server_settings={server.url: settings},
    )
    return app.auth(server.url, user_id="local")
