"""What servers do to a connection, below the level of an API."""

import asyncio
import gc
import gzip
import re
import socket
import ssl
import struct

import httpx
import pytest
import trustme

from nub_lsp.config.endpoint import Endpoint
from nub_lsp.core.errors import ModelError
from nub_lsp.model.signin.web import SignInRefused, Web
from tests.support.endpoint.chat import chunk
from tests.support.systems import IS_WINDOWS
from tests.support.waiting import until

HELLO = chunk("stop", content="Hello")
OK = b"HTTP/1.1 200 OK\r\n"


def sized(body, head=OK):
    return b"%sContent-Length: %d\r\n\r\n%s" % (head, len(body), body)


class Server:
    """Answers each chat request with `answer`, and ends the connection as `then` says."""

    def __init__(self):
        self.answer, self.then = sized(HELLO), "keep"
        self.pieces = 1
        self.asked_on, self.ended = [], []

    async def serve(self, reader, writer):
        try:
            while await self._exchange(reader, writer):
                pass
        except (asyncio.IncompleteReadError, OSError):
            pass
        finally:
            writer.close()
            self.ended.append(writer)

    async def _exchange(self, reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        if head.startswith(b"GET"):
            writer.write(sized(b"", b"HTTP/1.1 404 Not Found\r\n"))
            return True
        await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
        self.asked_on.append(writer)
        size = len(self.answer) // self.pieces + 1
        for start in range(0, len(self.answer), size):
            if start:
                await asyncio.sleep(0)
            writer.write(self.answer[start : start + size])
        if self.then == "reset":
            linger = (socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            writer.get_extra_info("socket").setsockopt(*linger)
            writer.transport.abort()
        return self.then == "keep"


@pytest.fixture(params=["direct", "tls", "proxy"])
def route(request):
    return request.param


@pytest.fixture
def server():
    return Server()


@pytest.fixture
def retries():
    return 0


@pytest.fixture
async def chat(route, retries, server, talk, tmp_path):
    tls, settings = None, {}
    if route == "tls":
        authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("localhost").configure_cert(tls)
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        settings["ca_file"] = str(tmp_path / "ca.pem")
    listener = await asyncio.start_server(server.serve, "127.0.0.1", 0, ssl=tls)
    origin = f"http{'s' * bool(tls)}://localhost:{listener.sockets[0].getsockname()[1]}"
    if route == "proxy":
        settings["proxy"] = origin
    yield await talk(base_url=f"{origin}/v1", retries=retries, **settings)
    listener.close()


async def test_a_connection_serves_the_next_request_too(server, chat):
    assert [(await chat.ask("hi")).text for _ in range(3)] == ["Hello"] * 3
    assert len(set(server.asked_on)) == 1


@pytest.mark.parametrize("retries", [1])
async def test_a_connection_that_the_server_has_closed_is_replaced(server, chat):
    """With TLS, the end may come to light only when the connection is used."""
    for server.then in ("close", "reset", "keep"):
        assert (await chat.ask("hi")).text == "Hello"
        await asyncio.sleep(0.01)  # a pause in the conversation


async def test_every_way_to_frame_an_answer(server, chat):
    chunked = b"Transfer-Encoding: chunked\r\n\r\n%x;x=y\r\n%s\r\n0\r\nTrailer: 1\r\n\r\n"
    for server.answer, server.then in (
        (b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\n\r\n" + sized(HELLO), "keep"),
        (OK + chunked % (len(HELLO), HELLO), "keep"),
        (sized(gzip.compress(HELLO), OK + b"Content-Encoding: gzip\r\n"), "keep"),
        (sized(HELLO, OK + b"Set-Cookie: %s\r\n" % (b"x" * 40_000)), "keep"),
        (sized(HELLO, OK + b"Connection: close\r\n"), "keep"),
        (b"HTTP/1.0 200 OK\r\n\r\n" + HELLO, "close"),
    ):
        assert (await chat.ask("hi")).text == "Hello"


async def test_a_broken_answer_may_pass(server, chat):
    for server.answer, server.then in (
        (b"", "close"),
        (b"", "reset"),
        (OK, "close"),
        (sized(HELLO)[:-20], "close"),
        (b"SSH-2.0-OpenSSH\r\n\r\n", "keep"),
        (OK + b"Endless: " + b"x" * 500_000, "keep"),
    ):
        with pytest.raises(ModelError, match="the connection broke") as raised:
            await chat.ask("hi")
        assert raised.value.fault == "passing"


async def test_a_cancel_hangs_up_so_that_the_server_stops_generating(server, chat):
    for count, server.answer in enumerate((b"", OK + b"\r\n" + chunk(content="He")), 1):
        asking = asyncio.create_task(chat.ask("hi"))
        await until(lambda: len(server.asked_on) == count, "the request")  # noqa: B023
        await until(lambda: not server.answer or chat.shown(), "the first text")
        asking.cancel()
        await until(lambda: server.asked_on[-1] in server.ended, "the connection to end")


@pytest.mark.parametrize("retries", [1 if IS_WINDOWS else 0])  # whose loop reads them unseen
@pytest.mark.parametrize("stray", [b"\r\n", sized(b"idle", b"HTTP/1.1 408 Timeout\r\n")])
async def test_bytes_on_an_idle_connection_are_not_taken_for_an_answer(server, chat, stray):
    await chat.ask("hi")
    server.asked_on[0].write(stray)
    await asyncio.sleep(0.01)  # a pause in the conversation
    assert (await chat.ask("hi")).text == "Hello"


async def test_a_long_answer_counts_though_a_reset_follows_it(server, chat):
    server.answer, server.then = sized(chunk(content="x") * 1000 + HELLO), "reset"
    server.pieces = 2
    assert (await chat.ask("hi")).text == "x" * 1000 + "Hello"


@pytest.mark.parametrize("route", ["direct"])
async def test_a_request_is_freed_without_waiting_for_a_collection(chat):
    """Each holds the whole history."""
    gc.collect()
    await chat.ask("hi")
    await asyncio.sleep(0)
    kept = [each for each in gc.get_objects() if type(each) is httpx.Request]
    assert [each for each in kept if each.method == "POST"] == []


async def test_a_sign_in_trusts_a_secure_proxy_by_the_endpoints_ca_file(server, tmp_path, nowhere):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("localhost").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    listener = await asyncio.start_server(server.serve, "127.0.0.1", 0, ssl=tls)
    proxy = f"https://localhost:{listener.sockets[0].getsockname()[1]}"
    url = f"http://{nowhere}"
    endpoint = Endpoint(name="a", base_url=url, proxy=proxy, ca_file=str(tmp_path / "ca.pem"))
    with pytest.raises(SignInRefused, match="HTTP 404"):
        await asyncio.to_thread(Web(endpoint, {}).request, url)
    listener.close()
