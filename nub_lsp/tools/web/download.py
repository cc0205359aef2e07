"""Makes one request, within bounds of time and size, to an address that has been judged.

It uses httpx's transport and not its client, so no cookie, `.netrc` or redirect can come into it.
"""

import asyncio
import os
import zlib
from typing import NamedTuple

import httpx

from nub_lsp.core.display import one_line
from nub_lsp.core.errors import ToolError, UsageError
from nub_lsp.model.transport import transport_to
from nub_lsp.platform.proxies import PROXY_FORMS, proxy_for
from nub_lsp.policy.hosts import Host

MAX_BYTES = 5 * 2**20
SECONDS = 15  # for the whole of one request
CONNECT_SECONDS = 5  # for each address

_HEADERS = {
    "user-agent": "nub",
    "accept": "text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5",
    "accept-encoding": "gzip",
}
_BINARY_TYPES = ("image/", "audio/", "video/", "font/", "application/pdf", "application/zip")


class Page(NamedTuple):
    status: int
    location: str = ""  # of a redirect
    media_type: str = ""
    charset: str | None = None
    body: bytes = b""


async def download(url: httpx.URL, host: Host) -> Page:
    proxy = proxy_for(str(url), os.environ)
    if not (proxy or host.resolved):
        raise ToolError(f"cannot find the host {host.name}")
    try:
        async with asyncio.timeout(SECONDS), _transport(url, proxy) as transport:
            # A second look-up might give another address. Only a proxy has to be given the name.
            response = await _send(transport, url, [url.host] if proxy else list(host.resolved))
            try:
                return await _read(response)
            finally:
                await response.aclose()
    except (TimeoutError, httpx.TimeoutException):
        raise ToolError(f"{host.name} is too slow: no whole page came in {SECONDS} s") from None
    except (httpx.HTTPError, OSError, UsageError) as error:
        cause = one_line(str(error), 300) or type(error).__name__
        raise ToolError(f"cannot fetch from {host.name}: {cause}") from None


def _transport(url: httpx.URL, proxy: str | None) -> httpx.AsyncHTTPTransport:
    try:
        return transport_to(str(url), proxy)
    except (ValueError, httpx.InvalidURL):
        raise ToolError(f"the proxy must be {PROXY_FORMS}") from None


async def _send(
    transport: httpx.AsyncHTTPTransport, url: httpx.URL, addresses: list[str]
) -> httpx.Response:
    """Send the request to the first address that takes a connection."""
    request = httpx.Request(
        "GET",
        url.copy_with(host=addresses[0]),
        headers={"host": url.netloc.decode("ascii"), **_HEADERS},
        extensions={
            "sni_hostname": url.raw_host.decode("ascii"),
            "timeout": {"connect": CONNECT_SECONDS},
        },
    )
    try:
        return await transport.handle_async_request(request)
    except (httpx.ConnectError, httpx.ConnectTimeout):
        if len(addresses) == 1:
            raise
    return await _send(transport, url, addresses[1:])


async def _read(response: httpx.Response) -> Page:
    if response.has_redirect_location:
        return Page(response.status_code, response.headers["location"])
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type.startswith(_BINARY_TYPES) and not media_type.endswith("+xml"):
        raise ToolError(f"the page is binary ({one_line(media_type)}); fetch reads only text")
    if media_type == "text/event-stream":
        raise ToolError("the page is an endless stream of events, not a document")
    body = await _body_of(response)
    return Page(response.status_code, "", media_type, response.charset_encoding, body)


async def _body_of(response: httpx.Response) -> bytes:
    too_large = ToolError(f"the page is over {MAX_BYTES >> 20} MiB, which is too large to fetch")
    length = response.headers.get("content-length", "")
    if length.isdecimal() and int(length) > MAX_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > MAX_BYTES:
            raise too_large
    unpacked = _unpacked(bytes(body), response.headers.get("content-encoding", "").lower())
    if len(unpacked) > MAX_BYTES:
        raise too_large
    return unpacked


def _unpacked(body: bytes, encoding: str) -> bytes:
    """Unpack no more than is needed to see that it is too much, which httpx would not stop at."""
    if encoding in ("", "identity"):
        return body
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)  # gzip or zlib, as its header says
    try:
        unpacked = unpacker.decompress(body, MAX_BYTES + 1)
    except zlib.error:
        raise ToolError(f"the page is packed as {one_line(encoding)}, and cannot be read") from None
    if body and not unpacker.eof and len(unpacked) <= MAX_BYTES:
        raise ToolError("the page broke off before its end; fetch it again")
    return unpacked
