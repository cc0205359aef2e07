"""Generated messages from a client. NUB_TEST_EXAMPLES sets how many."""

import asyncio
import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as some

from nub_lsp.acp.rpc import Rpc
from nub_lsp.acp.server import AcpServer
from nub_lsp.config.layers import Flags
from tests.support.fuzzing import fuzz, json_values, objects

pytestmark = pytest.mark.xdist_group("fuzz")

# No word is a method of signing in, a program or an address, so nothing is started or reached.
WORDS = ["text", "image", "resource", "resource_link", "image/png", "AAAA", "file:", "file://["]
WORDS += ["file:a%00", "file:a#L9-", "model", "mode", "effort", "plan", "/", "/tree", "@"]
KEYS = ["type", "text", "uri", "data", "mimeType", "resource", "blob", "fs", "_meta", "name"]
VALUES = json_values(WORDS, KEYS)
TEXTS = some.sampled_from([*WORDS, "", "\0", "\ud800"])
BLOCKS = some.fixed_dictionaries(
    {"type": some.sampled_from(WORDS[:4])},
    optional={
        **dict.fromkeys(("text", "uri", "data", "mimeType"), TEXTS),
        "resource": some.fixed_dictionaries(
            {"uri": TEXTS}, optional={"text": TEXTS, "blob": TEXTS}
        ),
    },
)
METHODS = ["new", "load", "resume", "list", "close", "prompt", "cancel", "set_mode"]
METHODS = ["initialize", "session/set_config_option", *(f"session/{name}" for name in METHODS)]
PARAMETERS = ["cwd", "sessionId", "prompt", "cursor", "modeId", "configId", "value", "mcpServers"]
PARAMETERS += ["clientCapabilities", "additionalDirectories"]
REQUESTS = some.tuples(some.sampled_from(METHODS), objects(PARAMETERS, VALUES | TEXTS))
PROMPTS = some.tuples(
    some.just("session/prompt"), some.fixed_dictionaries({"prompt": some.lists(BLOCKS, max_size=2)})
)
JUNK = some.binary(max_size=9) | objects(["id", "method", "params", "result", "error"], VALUES).map(
    lambda message: json.dumps(message).encode()
)


async def exchange(project, junk, requests):
    """Open a session, send the junk and the requests, and return the reply to one more."""
    written = []
    rpc = Rpc(written.append)
    server = AcpServer(rpc, Flags(), takes_questions=True)

    async def ask(method, params):
        rpc.feed(b"%s\n" % json.dumps({"id": "ours", "method": method, "params": params}).encode())
        await rpc.finish(30)
        (reply,) = [each for each in map(json.loads, written) if each.get("id") == "ours"]
        assert b"nub has a bug" not in b"".join(written)
        written.clear()
        return reply

    try:
        place = {"cwd": str(project.root)}
        place["sessionId"] = (await ask("session/new", place))["result"]["sessionId"]
        rpc.feed(junk + b"\n")
        for method, params in requests:
            project.endpoint.script("ok")
            await ask(method, place | params)
        return await ask("initialize", {})
    finally:
        await server.aclose()
        # What is still to come, such as the list of commands, must not reach for a closed session.
        late = asyncio.all_tasks() - {asyncio.current_task()}
        outcomes = await asyncio.gather(*late, return_exceptions=True)
        assert [each for each in outcomes if isinstance(each, Exception)] == []


@settings(fuzz, max_examples=fuzz.max_examples // 5)  # each opens a session
@given(junk=JUNK, requests=some.lists(REQUESTS | PROMPTS, min_size=1, max_size=2))
@example(junk=b"", requests=[("session/new", {"cwd": "\ud800"})])
def test_each_request_gets_one_reply_and_the_server_goes_on(project, junk, requests):
    assert asyncio.run(exchange(project, junk, requests))["result"]["protocolVersion"] == 1
