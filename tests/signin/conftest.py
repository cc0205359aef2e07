import asyncio
import re
import socket

import httpx
import pytest

from nub_lsp.model.signin.keys import used_keys
from tests.support.authorisation import AuthorisationServer
from tests.support.waiting import until

PLAN_MODELS = [
    {"slug": "internal", "visibility": "hide"},
    {"slug": "gpt-6.2-sol", "display_name": "Sol", "visibility": "list"},
    {"slug": "gpt-small", "display_name": "Small", "visibility": "list"},
]


@pytest.fixture(autouse=True)
def issuer(project, endpoint, monkeypatch):
    """A user with no model and no browser, whose providers are all on loopback."""
    (project.home / ".config/nub/config.toml").unlink()
    endpoint.pages["/v1/models"] = {"models": PLAN_MODELS}
    with AuthorisationServer() as issuer, socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for name in ("OLLAMA_HOST", "LLAMACPP_HOST", "LMSTUDIO_HOST"):
            monkeypatch.setenv(name, f"127.0.0.1:{unused.getsockname()[1]}")
        monkeypatch.setenv("SSH_CONNECTION", "a b c d")
        monkeypatch.setenv("NUB_CHATGPT_ISSUER", issuer.origin)
        monkeypatch.setenv("NUB_CHATGPT_BASE_URL", endpoint.url)
        monkeypatch.setenv("NUB_OPENROUTER_BASE_URL", f"{issuer.origin}/api/v1")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", endpoint.url)
        yield issuer
    used_keys.clear()  # they are kept for the life of the process, which other tests share


@pytest.fixture
def logins(home):
    return home / ".local/state/nub/logins"


@pytest.fixture
def begin(nub):
    """Send /login, and return the page that it asks the user to open."""

    async def begin(text="/login chatgpt"):
        nub.events.clear()
        nub.send(text)
        await until(lambda: "http" in nub.notices or not nub.session.is_busy, "a page to open")
        return re.search(r"http\S+", nub.notices)[0]

    return begin


@pytest.fixture
def browse():
    async def browse(url):
        assert re.match(r"http://(127\.0\.0\.1|localhost):", url)
        return (await asyncio.to_thread(httpx.get, url, trust_env=False, verify=False)).status_code

    return browse


@pytest.fixture
def sign_in(nub, issuer, begin, browse):
    async def sign_in(text="/login chatgpt"):
        await browse(issuer.agree(await begin(text)))
        return await nub.ended()

    return sign_in
