"""The browser's part of a sign-in: open a page, and wait for the code that it sends back."""

import asyncio
import base64
import contextlib
import hashlib
import secrets
from collections.abc import Mapping
from typing import Protocol, Self
from urllib.parse import parse_qsl, urlsplit

from nub_lsp.core.display import one_line
from nub_lsp.core.errors import NubError
from nub_lsp.platform.browser import has_browser, is_remote, open_in_browser

_WAIT_MINUTES = 10  # as long as a code lasts

Fields = dict[str, str]


class Dialogue(Protocol):
    """How a front end talks to the user during a sign-in."""

    def show(self, text: str) -> None: ...

    async def paste(self, request: str) -> str | None:
        """Return what the user pasted, or None if they cannot. Raise NubError if they give up."""


def pkce_pair() -> tuple[str, Fields]:
    """Return a secret verifier, and the fields that tie a code to it (RFC 7636)."""
    verifier = secrets.token_urlsafe(48)
    digest = hashlib.sha256(verifier.encode()).digest()
    challenge = base64.urlsafe_b64encode(digest).decode().rstrip("=")
    return verifier, {"code_challenge": challenge, "code_challenge_method": "S256"}


class Redirect:
    """Listens on loopback for the end of one sign-in, known by its path and its `state`.

    Without a `state`, a bare code may be pasted in place of the address.
    """

    def __init__(self, path: str, state: str | None = None) -> None:
        self._path = path
        self._state = state
        self._arrived: asyncio.Future[Fields] = asyncio.get_running_loop().create_future()

    async def __aenter__(self) -> Self:
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.port: int = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_: object) -> None:
        self._server.close()

    async def visit(self, url: str, dialogue: Dialogue, environ: Mapping[str, str]) -> Fields:
        """Send the user to `url`, and return the fields that come back with the code."""
        if has_browser(environ):
            dialogue.show(f"Sign in with your browser. If none opens, visit {url}")
            open_in_browser(url, environ)
        else:
            dialogue.show(f"To sign in, open this in a browser on any machine: {url}")
        waits: list[asyncio.Future[Fields]] = [self._arrived]
        if is_remote(environ) or not has_browser(environ):
            waits.append(asyncio.create_task(self._pasted(dialogue)))
        try:
            done, _ = await asyncio.wait(
                waits, timeout=_WAIT_MINUTES * 60, return_when=asyncio.FIRST_COMPLETED
            )
        finally:
            for wait in waits:
                wait.cancel()
            await asyncio.wait(waits)
        if not done:
            raise NubError(f"the sign-in was not finished in {_WAIT_MINUTES} minutes; start again")
        fields = done.pop().result()
        if "error" in fields:
            reason = one_line(fields.get("error_description") or fields["error"], 200)
            raise NubError(f"the sign-in was refused: {reason}")
        return fields

    async def _pasted(self, dialogue: Dialogue) -> Fields:
        request = "Paste the address that the browser ends on, even if that page does not load"
        if not self._state:
            request = "Paste the code that the page shows, or the address that it ends on"
        while (text := await dialogue.paste(request)) is not None:
            text = "".join(text.split()).strip("'\"<>")  # terminals wrap long lines
            if fields := self._fields(text):
                return fields
            if text and not self._state and "?" not in text and "://" not in text:
                return {"code": text}
            dialogue.show("That is not where this sign-in ended; copy the whole address.")
        return await self._arrived

    def _fields(self, address: str) -> Fields | None:
        """Return None for any address but the end of this sign-in."""
        with contextlib.suppress(ValueError):
            parts = urlsplit(address)
            fields = dict(parse_qsl(parts.query))
            is_ours = parts.path.endswith(self._path) and fields.get("state") == self._state
            if is_ours and ("code" in fields or "error" in fields):
                return fields
        return None

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer):
            try:
                head = await reader.readuntil(b"\r\n\r\n")
            except (OSError, EOFError, asyncio.LimitOverrunError, asyncio.CancelledError):
                return  # browsers open spare connections, and never use them
            _, _, after_method = head.decode(errors="replace").partition(" ")
            fields = self._fields(after_method.partition(" ")[0])
            if fields and not self._arrived.done():
                self._arrived.set_result(fields)
                status, text = "200 OK", "You can close this page and go back to nub."
            else:
                status, text = "404 Not Found", "This is not the sign-in that nub is waiting for."
            headers = f"content-type: text/plain\r\ncontent-length: {len(text)}"
            writer.write(f"HTTP/1.0 {status}\r\n{headers}\r\n\r\n{text}".encode())
