"""Sets up httpx's connections with their proxy and certificates."""

import ssl

import httpx

from nub_lsp.platform.tls import tls_context


def transport_to(
    url: str, proxy: str | None, ca_file: str | None = None
) -> httpx.AsyncHTTPTransport:
    """Return a transport for a URL. Raise ValueError or httpx.InvalidURL for a malformed proxy."""
    if url.startswith("https:") or (proxy and proxy.startswith("https:")):
        tls = tls_context(ca_file)
    else:  # httpx wants a context even so, and an empty one takes no time to load
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return httpx.AsyncHTTPTransport(verify=tls, proxy=route_through(proxy, tls))


def route_through(proxy: str | None, tls: ssl.SSLContext) -> httpx.Proxy | None:
    """Return the way through a proxy. One that speaks TLS is trusted as the server would be."""
    if not proxy:
        return None
    return httpx.Proxy(proxy, ssl_context=tls if proxy.startswith("https:") else None)
