"""Models and MCP servers trust the same certificates and take the same proxies."""

import asyncio
import socket
import ssl
from contextlib import aclosing, suppress

import pytest
import trustme
from mcp.server.transport_security import TransportSecuritySettings

from nub_lsp.config.endpoint import Endpoint
from nub_lsp.core.messages import UserMessage
from nub_lsp.core.ports import Request
from nub_lsp.model.connect import connect
from nub_lsp.platform.proxies import proxy_for
from tests.mcp_servers.helpers import remote
from tests.mcp_servers.notes import notes_server, serving
from tests.support.endpoint import ScriptedEndpoint


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)


@pytest.fixture
def notes():
    """The port of a server that answers to any host name."""
    security = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    app = notes_server().streamable_http_app(transport_security=security)
    with serving(lambda _: app) as origin:
        yield port_of(origin)


def port_of(origin):
    return int(origin.rpartition(":")[2])


async def copy(reader, writer):
    with suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
    writer.close()


@pytest.fixture
async def relay():
    """Starts a relay to a port of ours, which takes TLS or SOCKS off, and gives its own port."""
    listeners = []

    async def start(port, *, tls=None, socks=False):
        async def serve(reader, writer):
            if socks:
                await reader.read(512)
                writer.write(b"\5\0")  # no password is needed
                await reader.read(512)
                writer.write(b"\5\0\0\1" + bytes(6))  # connected
            inner_reader, inner_writer = await asyncio.open_connection("127.0.0.1", port)
            await asyncio.gather(copy(reader, inner_writer), copy(inner_reader, writer))

        listeners.append(await asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls))
        return listeners[-1].sockets[0].getsockname()[1]

    yield start
    for listener in listeners:
        listener.close()


async def model_says(environ, **settings):
    endpoints = [Endpoint(name="a", retries=0, **settings)]
    async with aclosing(await connect("scripted", endpoints, environ)) as model:
        reply = await model.reply(Request("", (), [UserMessage(text="hi")]), lambda _: None)
    return reply.text


@pytest.mark.parametrize("place", ["ca_file", "SSL_CERT_FILE", "system"])
async def test_a_private_ca(place, nub, project, notes, relay, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(pem := str(tmp_path / "ca.pem"))
    url = f"https://127.0.0.1:{await relay(notes, tls=tls)}/mcp"
    project.configure(remote(url))
    assert "for a private CA, set ca_file on the server" in await nub.ask("/mcp")

    settings = {}
    if place == "ca_file":
        settings["ca_file"] = pem
        project.configure(remote(url, f"ca_file = '{pem}'"))
    elif place == "SSL_CERT_FILE":
        monkeypatch.setenv(place, pem)
    else:
        monkeypatch.setattr(
            ssl.SSLContext, "set_default_verify_paths", lambda tls: tls.load_verify_locations(pem)
        )
    assert "notes: 4 tools" in await nub.ask("/mcp")
    await nub.api.aclose()
    with ScriptedEndpoint(tls) as private:
        private.script("Hello")
        assert await model_says({}, base_url=private.url, **settings) == "Hello"


@pytest.mark.parametrize(("name", "scheme"), [("HTTP_PROXY", "http"), ("ALL_PROXY", "socks")])
async def test_loopback_goes_past_the_proxy(name, scheme, nub, project, notes, monkeypatch):
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        monkeypatch.setenv(name, f"{scheme}://127.0.0.1:{dead.getsockname()[1]}")
        project.configure(remote(f"http://127.0.0.1:{notes}/mcp"))
        assert "notes: 4 tools" in await nub.ask("/mcp")
        await nub.api.aclose()


async def test_a_socks_proxy_carries_both(nub, project, endpoint, notes, relay, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks://127.0.0.1:{await relay(notes, socks=True)}/")
    project.configure(remote("http://notes.test/mcp"))
    assert "notes: 4 tools" in await nub.ask("/mcp")
    await nub.api.aclose()

    endpoint.script("Hello")
    port = await relay(port_of(endpoint.origin), socks=True)
    environ = {"ALL_PROXY": f"socks://127.0.0.1:{port}/"}
    assert await model_says(environ, base_url="http://model.test/v1") == "Hello"


@pytest.mark.parametrize(
    ("url", "environ", "expected"),
    [
        ("https://a.test", {"HTTPS_PROXY": " p.test:1\n"}, "http://p.test:1"),
        ("https://a.test", {"HTTP_PROXY": "p.test:1"}, None),
        ("https://a.test", {"https_proxy": "p.test", "ALL_PROXY": "q.test"}, "http://p.test"),
        ("https://me@b.a.test:8", {"ALL_PROXY": "p.test", "NO_PROXY": "x, .A.test"}, None),
        ("https://a.test", {"ALL_PROXY": "p.test", "NO_PROXY": "*"}, None),
        ("https://a.test:8", {"ALL_PROXY": "p.test", "NO_PROXY": "a.test:8"}, None),
        ("https://a.test:8", {"ALL_PROXY": "p.test", "NO_PROXY": "a.test:9"}, "http://p.test"),
        ("https://ba.test.", {"ALL_PROXY": "p.test", "NO_PROXY": "a.test.,,"}, "http://p.test"),
        ("https://[fd00::1]:8", {"ALL_PROXY": "p.test", "NO_PROXY": "[fd00::1]"}, None),
        ("http://[::1]:8", {"ALL_PROXY": "p.test"}, None),
        ("http://0.0.0.0:8", {"ALL_PROXY": "p.test"}, None),
        ("http://app.LocalHost.", {"ALL_PROXY": "p.test"}, None),
        ("http://localhost.test", {"ALL_PROXY": "SOCKS://p.test"}, "socks5://p.test"),
    ],
)
def test_which_proxy_is_chosen(url, environ, expected):
    assert proxy_for(url, environ) == expected
