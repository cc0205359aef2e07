"""Mistral's templates want the user and the model to take turns, whatever came between."""

import pytest

from tests.support.endpoint import Failure, call
from tests.support.endpoint.script import require


def mistral_template(request):
    """Calls and their results do not count as turns, but no user may follow a result."""
    messages = [message for message in request["messages"] if message["role"] != "system"]
    turns = [m["role"] for m in messages if m["role"] != "tool" and not m.get("tool_calls")]
    require(
        set(turns[::2]) == {"user"} and "user" not in turns[1::2],
        "After the optional system message, conversation roles must alternate",
    )


@pytest.fixture(params=["devstral-small", "coder"])
def mistral(request, start_agent, endpoint):
    endpoint.rules.append(mistral_template)
    return lambda: start_agent(model=request.param)


@pytest.mark.parametrize("before", [[], [call("glob", pattern="*")]])
async def test_a_message_after_a_failed_turn(before, mistral):
    nub = mistral()
    assert (await nub.attempt("one", *before, Failure(401, {"error": "no"}))).error
    assert await nub.ask("two", "ok") == "ok"


async def test_a_message_after_a_compaction(mistral, project):
    nub = mistral()
    await nub.ask("one", call("glob", pattern="*"), "a")
    await nub.ask("/compact", "SUMMARY")
    assert await nub.ask("two", call("glob", pattern="*"), "ok") == "ok"
    [sent] = project.sent("user")
    assert "SUMMARY" in sent
    assert "two" in sent
