"""Checks a URL, and looks up its host."""

import asyncio
import socket

import httpx

from nub_lsp.core.errors import ToolError
from nub_lsp.policy.hosts import Host

MAX_URL_CHARACTERS = 8_000
LOOKUP_SECONDS = 10


def checked_url(text: str, base: httpx.URL | None = None) -> httpx.URL:
    """Parse the model's URL, or a redirect's from its `base`. Refuse all but plain HTTP."""
    if len(text) > MAX_URL_CHARACTERS:
        raise ToolError(f"the URL is over {MAX_URL_CHARACTERS:,} characters")
    try:
        url = base.join(text) if base else httpx.URL(text.strip())
        has_host = bool(url.host)
    except (httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"the URL is not valid: {error}") from None
    if url.scheme not in ("http", "https") or not has_host:
        raise ToolError("fetch takes only URLs that start with http:// or https://")
    if url.userinfo:
        raise ToolError("fetch sends no credentials, so a URL must not hold a name or password")
    if not 0 <= (url.port or 0) < 2**16:
        raise ToolError("the URL is not valid: its port is out of range")
    return url


def host_of(url: httpx.URL) -> Host:
    return Host(url.raw_host.decode("ascii").lower().rstrip("."))


async def resolve(host: Host) -> Host:
    """Return the host with its addresses. It has none if the look-up fails."""
    try:
        async with asyncio.timeout(LOOKUP_SECONDS):
            loop = asyncio.get_running_loop()
            found = await loop.getaddrinfo(host.name, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return host
    return host._replace(resolved=tuple(dict.fromkeys(str(each[4][0]) for each in found)))
