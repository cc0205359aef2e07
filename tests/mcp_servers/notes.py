"""A server built on the library, and ways to reach it over HTTP on loopback."""

import asyncio
import io
import secrets
import socket
import threading
from contextlib import contextmanager

import uvicorn
from mcp.server.auth import provider
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.shared.auth import OAuthToken
from PIL import Image as Pillow

from tests.support.waiting import wait_until


def picture(size=(4, 4), kind="PNG"):
    Pillow.new("RGB", size, "red").save(output := io.BytesIO(), kind)
    return output.getvalue()


def notes_server(**options):
    server = MCPServer("notes", instructions="Add before you echo.", log_level="ERROR", **options)
    server.waiting, server.cancelled = threading.Event(), threading.Event()

    @server.tool()
    async def add(a: int, b: int, ctx: Context) -> int:
        """Add two numbers."""
        await ctx.report_progress(1, 2, "carrying")
        return a + b

    @server.tool(structured_output=False)
    def echo(text: str, times: int = 1) -> str:
        return text * times

    @server.tool()
    def screenshot() -> Image:
        return Image(data=picture(), format="png")

    @server.tool()
    async def wait() -> str:
        server.waiting.set()
        try:
            return await asyncio.Future()
        finally:
            server.cancelled.set()

    @server.prompt()
    def review(path: str, focus: str = "bugs") -> str:
        """Review a file."""
        return f"Review <{path}> for <{focus}>."

    @server.prompt()
    def look():
        return ["What is this?", Image(data=picture(), format="png")]

    @server.resource("note://today", description="The day's note")
    def today() -> str:
        return "buy milk"

    @server.resource("note://by-day/{day}")
    def by_day(day: str) -> str:
        return f"the note of {day}"

    @server.resource("note://photo", mime_type="image/png")
    def photo() -> bytes:
        return picture()

    return server


@contextmanager
def serving(make_app, port=0):
    """`make_app` gets the origin, which this yields."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(make_app(origin), log_config=None, timeout_graceful_shutdown=0)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            wait_until(lambda: server.started, "the HTTP server")
            yield origin
        finally:
            server.should_exit = True
            thread.join()


class Authority:
    """An authorisation server whose user agrees at once, unless told to decline."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.declines = False

    def app(self, origin):
        auth = AuthSettings(
            issuer_url=origin,
            resource_server_url=f"{origin}/mcp",
            validate_token_resource=False,
            client_registration_options=ClientRegistrationOptions(enabled=True),
            revocation_options=RevocationOptions(enabled=True),
        )
        return notes_server(auth=auth, auth_server_provider=self).streamable_http_app()

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        if self.declines:
            raise provider.AuthorizeError("access_denied", "the user said no")
        code = secrets.token_hex()
        self.codes[code] = provider.AuthorizationCode(
            **params.model_dump(exclude={"state", "scopes"}),
            code=code,
            scopes=[],
            expires_at=2**40,
            client_id=client.client_id,
        )
        uri = str(params.redirect_uri)
        return provider.construct_redirect_uri(uri, code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client, *_):
        access, refresh = secrets.token_hex(), secrets.token_hex()
        owner = {"client_id": client.client_id, "scopes": []}
        self.access[access] = provider.AccessToken(token=access, **owner)
        self.refresh[refresh] = provider.RefreshToken(token=refresh, **owner)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)

    exchange_refresh_token = exchange_authorization_code

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh.get(refresh_token)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.access.clear()
        self.refresh.clear()
