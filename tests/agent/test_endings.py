"""A turn succeeds only if the model finished, and runs only the calls that it meant."""

import pytest

from tests.support.endpoint import Raw, Reply, call, sse
from tests.support.endpoint.chat import chunk

JSON = '{"name": "glob", "arguments": {"pattern": "*"}}'
TAGGED = f"<tool_call>\n{JSON}\n</tool_call>"


def spelt(text):
    return Raw([*(chunk(content=letter) for letter in text), chunk("stop")])


@pytest.mark.parametrize("finish", ["content_filter: RECITATION", "length", "novel"])
async def test_an_unfinished_answer_fails_the_turn(finish, nub):
    assert (await nub.attempt("go", Reply("Half", finish=finish))).reason == "error"


async def test_a_refused_reply_runs_nothing(start_agent, project):
    nub = start_agent(yes=True)
    reply = Reply(calls=[call("write", path="f", content="x")], finish="content_filter")
    assert "refused" in (await nub.attempt("go", reply)).error
    assert "not run" in nub.all("toolEnded")[0].text
    assert not (project / "f").exists()


async def test_a_policy_error_is_not_retried(nub, endpoint):
    assert (await nub.attempt("go", Raw([sse({"error": {"code": "bio_policy"}})]))).error
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize(
    "useless",
    ["", Reply("So", finish="function_call_filter: MALFORMED_FUNCTION_CALL"), f"I will.\n{TAGGED}"],
)
async def test_a_useless_reply_is_asked_for_again_and_counted(useless, nub):
    assert (await nub.ask("go", useless, "ok")).endswith("ok")
    assert (nub.agent.state().usage.input, nub.all("toolStarted")) == (20, [])


async def test_a_whole_reply_needs_no_finish_reason_and_its_usage_is_read(nub):
    counts = {"prompt_tokens": 5, "completion_tokens": 1, "total_tokens": 25}
    cost = {"cost": 0.5, "is_byok": True, "cost_details": {"upstream_inference_cost": 1}}
    reply = Raw([chunk(content="ok"), sse({"usage": counts | cost}), sse("[DONE]")])
    assert await nub.ask("go", reply) == "ok"
    assert (nub.agent.state().usage.output, nub.agent.state().usage.cost) == (20, 1.5)


async def test_an_empty_reply_at_the_end_of_the_window_compacts(nub):
    await nub.ask("one", "a")
    await nub.ask("two", Reply(finish="model_context_window_exceeded"), "summary", "b")
    assert "compacted" in nub.notices


@pytest.mark.parametrize(
    "text",
    [
        JSON,
        f"<think>Hm.</think>\n{TAGGED}",
        "<tool_call><function=glob><parameter=pattern>\n*\n</parameter></function></tool_call>",
        '[TOOL_CALLS]glob[ARGS]{"pattern": "*"}',
    ],
)
async def test_a_reply_that_is_only_a_printed_call_runs(text, nub):
    assert await nub.ask("go", spelt(text), "ok") == "ok"
    assert nub.all("toolStarted")[0].arguments == '{"pattern": "*"}'


@pytest.mark.parametrize(
    ("asked", "text"),
    [("go", f"Like so:\n```\n{TAGGED}\n```"), ("go", "Use <think> or <tool_call>."), (JSON, JSON)],
)
async def test_a_quoted_call_is_an_answer(asked, text, nub):
    assert await nub.ask(asked, spelt(text)) == text
    assert not nub.all("toolStarted")
