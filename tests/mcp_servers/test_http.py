"""Servers at a URL, and OAuth, all on loopback."""

import asyncio
import json
import re
import socket

import httpx
import pytest
from mcp.shared.auth import OAuthClientInformationFull
from starlette.responses import JSONResponse, Response

from tests.mcp_servers.helpers import offered, remote
from tests.mcp_servers.notes import Authority, notes_server, serving
from tests.support.endpoint import call
from tests.support.systems import browser_that_runs, is_private
from tests.support.waiting import until


def guarded(app, refusal):
    """`refusal` sees each request's headers, and may answer in place of the app."""

    async def guard(scope, receive, send):
        headers = {key.decode(): value.decode() for key, value in scope.get("headers", ())}
        response = refusal(headers) if scope["type"] == "http" else None
        await (response or app)(scope, receive, send)

    return guard


def only_the_new_protocol(headers):
    if "mcp-method" not in headers:
        error = {"code": -32022, "message": "unsupported", "data": {"supported": ["2026-07-28"]}}
        return JSONResponse({"jsonrpc": "2.0", "id": 1, "error": error}, 400)
    return None


@pytest.mark.parametrize("kind", ["handshake", "new protocol", "sse"])
async def test_calls_and_their_cancelling(nub, project, endpoint, kind):
    notes = notes_server()
    app = notes.sse_app(sse_path="/mcp") if kind == "sse" else notes.streamable_http_app()
    with serving(lambda _: guarded(app, only_the_new_protocol) if " " in kind else app) as origin:
        project.configure(remote(f"{origin}/mcp", 'type = "sse"' * (kind == "sse")))
        text = "a\u2028b\u2029c\x85d"
        assert (await nub.tool("mcp__notes__echo", text=text)).text == text
        assert "bytes cut" in (await nub.tool("mcp__notes__echo", text="x", times=2**21)).text

        endpoint.script(call("mcp__notes__wait"))
        nub.send("go")
        await until(notes.waiting.is_set, "the call")
        nub.session.cancel()
        await until(notes.cancelled.is_set, "the server to stop working")
        await nub.ended()
        assert (await nub.tool("mcp__notes__add", a=1, b=2)).text == "3"
        await nub.api.aclose()
    assert nub.notices == ""


async def test_headers_are_sent_and_a_refusal_is_explained(nub, project, monkeypatch):
    def check(headers):
        return None if headers.get("authorization") == "Bearer right" else Response(None, 401)

    with serving(lambda _: guarded(notes_server().streamable_http_app(), check)) as origin:
        project.configure(remote(f"{origin}/mcp", 'headers = {Authorization = "Bearer ${KEY}"}'))
        monkeypatch.setenv("KEY", "wrong")
        assert re.search("HTTP 401.*check its `headers`", await nub.ask("/mcp"))
        monkeypatch.setenv("KEY", "right")
        assert "notes: 4 tools" in await nub.ask("/mcp")
        await nub.api.aclose()


async def test_a_server_that_restarts_or_goes_away(nub, project):
    def app(_):
        return notes_server().streamable_http_app(json_response=True)

    with serving(app) as origin:
        project.configure(remote(f"{origin}/mcp"))
        await nub.ask("hi", "ok")
    port = int(origin.rpartition(":")[2])
    with serving(app, port):
        assert (await nub.tool("mcp__notes__add", a=1, b=2)).text == "3"
    assert "cannot reach it" in (await nub.tool("mcp__notes__add", a=1, b=2)).text
    with serving(app, port):
        assert (await nub.tool("mcp__notes__add", a=2, b=2)).text == "4"
        await nub.api.aclose()
    assert offered(project) == offered(project, 0)


@pytest.fixture
def authority(project, monkeypatch):
    monkeypatch.setenv("BROWSER", browser_that_runs("pass", project.home))
    authority = Authority()
    with serving(authority.app) as authority.origin:
        project.configure(remote(f"{authority.origin}/mcp"))
        yield authority


async def log_in_by_the_link(nub):
    start = len(nub.notices)
    nub.send("/mcp login notes")
    link = await until(
        lambda: re.search(r"visit (\S+)", nub.notices[start:]) or not nub.session.is_busy, "a link"
    )
    if link is not True:
        await asyncio.to_thread(httpx.get, link[1], follow_redirects=True)
    return await nub.ended()


async def test_login_refresh_and_logout(nub, start_agent, project, authority, home, monkeypatch):
    monkeypatch.setenv("BROWSER", browser_that_runs("urllib.request.urlopen(url)", home))
    await nub.ask("hi", "ok")
    assert "run `nub mcp login notes`" in nub.notices
    assert authority.codes == authority.access == {}

    assert "notes: 4 tools" in await nub.ask("/mcp login notes")
    assert (await nub.tool("mcp__notes__add", a=1, b=2)).text == "3"
    assert "mcp__notes__add" in offered(project)
    (token,) = authority.access
    files = [path for path in project.root.parent.rglob("*") if path.is_file()]
    (store,) = [path for path in files if token.encode() in path.read_bytes()]
    assert store.is_relative_to(home / ".local/state/nub")
    assert is_private(store)
    await nub.api.aclose()

    authority.access.clear()
    later = start_agent(attended=False)
    assert (await later.tool("mcp__notes__add", a=2, b=2)).text == "4"
    assert "logged out of notes" in await later.ask("/mcp logout notes")
    assert authority.refresh == {}
    assert "nub mcp login notes" in (await later.tool("mcp__notes__add", a=2, b=2)).text
    assert "not logged in" in await later.ask("/mcp logout notes")


async def test_a_declined_login_says_so(nub, authority):
    authority.declines = True
    assert re.search("the login failed.*the user said no", (await log_in_by_the_link(nub)).error)


async def test_a_client_that_was_registered_by_hand(nub, project, authority, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        redirect = f"http://127.0.0.1:{free.getsockname()[1]}/callback"
    authority.clients["mine"] = OAuthClientInformationFull(
        client_id="mine",
        client_secret="hush",
        redirect_uris=[redirect],
        token_endpoint_auth_method="client_secret_post",
    )
    monkeypatch.setenv("SECRET", "hush")
    client = {"issuer": authority.origin, "client_id": "mine", "redirect_uri": redirect}
    keys = "".join(f"oauth.{key} = {json.dumps(value)}\n" for key, value in client.items())
    project.configure(
        remote(f"{authority.origin}/mcp", f'{keys}oauth.client_secret = "${{SECRET}}"')
    )
    assert (await log_in_by_the_link(nub)).error is None
    assert (await nub.tool("mcp__notes__add", a=1, b=2)).text == "3"
    assert list(authority.clients) == ["mine"]
    await nub.api.aclose()
