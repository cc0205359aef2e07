"""Replies that look finished, though the call that the model meant to make is not in them."""

import pytest

from nub_lsp.core.errors import ModelError
from tests.support.endpoint import Failure, Raw, Reply, call
from tests.support.endpoint.script import sse

READ = {"name": "read", "arguments": '{"path": "a"}'}


def chunk(delta, **choice):
    return Raw([sse({"choices": [{"delta": delta, **choice}]}), sse("[DONE]")])


@pytest.mark.parametrize(
    "answer",
    [
        Reply("I will read it.", finish="tool_calls"),
        Reply(calls=[call("read", path="a")], finish="cancelled"),
        chunk({"content": "I will."}, finish_reason="stop", native_finish_reason="MALFORMED_CALL"),
    ],
)
async def test_the_reply_is_asked_for_again(answer, endpoint, talk):
    endpoint.script(answer, "ok")
    reply = await (await talk()).ask("hi")
    assert (reply.text, reply.calls) == ("ok", ())


async def test_a_call_in_the_older_field_is_read(endpoint, talk):
    endpoint.script(chunk({"function_call": READ}, finish_reason="function_call"))
    (made,) = (await (await talk()).ask("hi")).calls
    assert (made.name, made.arguments) == tuple(READ.values())


@pytest.mark.parametrize(("native", "stop"), [("SAFETY", "refused"), ("FINISHED", "done")])
async def test_a_gateways_stop_yields_to_a_known_reason_behind_it(native, stop, endpoint, talk):
    endpoint.script(chunk({"content": "Half"}, finish_reason="stop", native_finish_reason=native))
    assert (await (await talk()).ask("hi")).stop == stop


async def test_a_cap_that_the_server_found_negative_is_an_overflow(endpoint, talk):
    endpoint.script(Failure(400, {"message": "max_tokens must be at least 1, got -231."}))
    with pytest.raises(ModelError) as caught:
        await (await talk()).ask("hi")
    assert caught.value.fault == "overflow"
