"""Working on a ChatGPT plan: its requests, its errors, and tokens that expire."""

import asyncio
import threading
import time

import pytest

from nub_lsp.config.endpoint import Endpoint
from nub_lsp.model.provider import resolve
from tests.support.endpoint import Failure, Raw, Reply, call, sse
from tests.support.project import BIN
from tests.support.waiting import until

PAID_KEY = "sk-paid-0123456789"


@pytest.fixture(autouse=True)
def paid_key(endpoint, monkeypatch):
    """It is there for the taking in each of these tests, and is never sent."""
    monkeypatch.setenv("OPENAI_API_KEY", PAID_KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    yield
    assert not any(PAID_KEY in str(headers) for headers in endpoint.headers)


async def test_requests_keep_to_the_plans_limits(nub, project, sign_in):
    table = 'name = "chatgpt"\ncaps = {max_output = 99}\nbody = {temperature = 1}'
    project.write(project.home / ".config/nub/config.toml", f"[[endpoint]]\n{table}")
    project.write("a.txt", "text")
    await sign_in()
    assert "text" in (await nub.tool("read", path="a.txt")).text
    request = nub.endpoint.requests[-1]
    assert not {"max_output_tokens", "temperature"} & set(request)
    (namespace,) = request["tools"]
    assert "read" in [tool["name"] for tool in namespace["tools"]]
    (replayed,) = [item for item in request["input"] if item.get("type") == "function_call"]
    assert (namespace["type"], replayed["namespace"]) == ("namespace", namespace["name"])


@pytest.mark.parametrize(
    ("code", "status", "remedy"),
    [
        ("usage_limit_exceeded", 429, "chatgpt.com/settings/usage"),
        ("usage_limit_exceeded", None, "chatgpt.com/settings/usage"),
        ("workplace_individual_usage_limit_exceeded", 429, "chatgpt.com/settings/usage"),
        ("user_not_eligible", 403, "Plus or Pro"),
        ("route_not_supported", 403, "Responses API"),
        ("unsupported_capability", 400, "does not offer"),
        ("usage_unavailable", None, None),
        ("user_unavailable", 503, None),
    ],
)
async def test_a_plans_errors(code, status, remedy, nub, sign_in):
    await sign_in()
    error = {"error": {"code": f"subscription_sharing_{code}", "message": "No."}}
    in_stream = Raw([sse({"type": "response.failed", "response": error})])
    end = await nub.attempt("hi", Failure(status, error) if status else in_stream, "hello")
    if remedy:
        assert (remedy in end.error, len(nub.endpoint.requests)) == (True, 1)
    else:
        assert end.reason == "done"


async def test_a_refused_token_is_renewed_once_and_stays_secret(nub, project, sign_in, issuer):
    await sign_in()

    def read_the_new_tokens(_):
        project.write("copy", f"{issuer.access_tokens[-1]} {issuer.refresh_token}")
        return call("read", path="copy")

    await nub.ask("hi", Failure(401, {}), read_the_new_tokens, "ok")
    assert nub.endpoint.headers[-1]["authorization"] == f"Bearer {issuer.access_tokens[1]}"
    stored = project.session_file.read_text()
    assert not any(token in stored for token in (*issuer.access_tokens, issuer.refresh_token))
    refusal = Failure(401, {"detail": "No."})
    assert "nub login chatgpt" in (await nub.attempt("again", refusal, refusal)).error
    assert issuer.renewals == 2


async def test_several_nubs_renew_a_token_once(project, endpoint, sign_in, issuer):
    issuer.lifetime = 0
    await sign_in()
    issuer.while_renewing = lambda: time.sleep(1)  # a slow server, so that the others arrive
    nubs = [project.spawn(BIN / "nub", "models") for _ in range(3)]
    outputs = [(await asyncio.to_thread(each.communicate))[0] for each in nubs]
    assert all(b"chatgpt/gpt-small" in output for output in outputs)
    assert (issuer.renewals, bool(issuer.refresh_token)) == (1, True)


async def test_a_cancel_during_a_renewal_loses_no_token(nub, sign_in, issuer):
    issuer.lifetime = 0
    await sign_in()
    issuer.while_renewing = (gate := threading.Event()).wait
    nub.send("hi")
    await until(lambda: issuer.renewals, "a renewal")
    nub.session.cancel()
    assert (await nub.ended()).reason == "cancelled"
    gate.set()
    assert await nub.ask("hi", "hello") == "hello"


async def test_an_ended_sign_in_stops_every_nub(start_agent, sign_in, issuer, logins):
    issuer.lifetime = 0
    await sign_in()
    issuer.is_down = True
    assert "try again" in (await start_agent().attempt("hi")).error
    issuer.is_down, issuer.refresh_token = False, None
    for _ in range(2):
        assert "sign in again" in (await start_agent().attempt("hi")).error
    (logins / "chatgpt.json").write_text("{")
    assert "nub login chatgpt" in (await start_agent().attempt("hi")).error


async def test_only_the_plans_own_endpoint_takes_its_token(sign_in, endpoint):
    await sign_in()
    assert not resolve(Endpoint(name="chatgpt", base_url=endpoint.url), {}).key


async def test_a_plan_shows_no_cost(nub, sign_in):
    await sign_in()
    await nub.ask("hi", Reply("hello", usage=(100_000, 1_000, 0)))
    usage = nub.session.state().usage
    assert (usage.output, usage.cost) == (1_000, None)


async def test_a_logout_reaches_a_running_nub(nub, start_agent, sign_in):
    await sign_in()
    await nub.ask("hi", "hello")
    await start_agent().ask("/logout chatgpt")
    assert "signed out" in (await nub.attempt("again")).error
