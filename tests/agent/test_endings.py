"""A turn succeeds only if the model finished, and runs only the calls that it meant."""

import pytest

from tests.support.endpoint import Failure, Raw, Reply, call, sse
from tests.support.endpoint.chat import chunk

MALFORMED = Reply("So", finish="function_call_filter: MALFORMED_FUNCTION_CALL")


@pytest.mark.parametrize(
    ("finish", "words"),
    [("content_filter: RECITATION", "refused"), ("length", "cut off"), ("novel", "unfinished")],
)
async def test_an_unfinished_answer_fails_the_turn(finish, words, nub):
    ended = await nub.attempt("go", Reply("Half", finish=finish))
    assert ended.reason == "error"
    assert words in ended.error


async def test_calls_that_stop_for_an_unknown_reason_run_with_a_warning(nub):
    await nub.ask("go", Reply(calls=[call("glob", pattern="*")], finish="novel"), "ok")
    assert not nub.all("toolEnded")[0].is_error
    assert "a reason that nub does not know: novel" in nub.notices


@pytest.mark.parametrize(
    ("api", "finish"),
    [
        ("chat", "content_filter"),
        ("responses", "content_filter"),
        ("anthropic", "refusal"),
        ("anthropic", "schema_enforcement_failed"),
    ],
)
async def test_a_refused_reply_runs_nothing(api, finish, start_agent, project):
    settings = project.home / ".config/nub/config.toml"
    settings.write_text(f'{settings.read_text()}api = "{api}"\n')
    nub = start_agent(yes=True)
    reply = Reply(calls=[call("write", path="f", content="x")], finish=finish)
    assert "refused" in (await nub.attempt("go", reply)).error
    assert "not run" in nub.all("toolEnded")[0].text
    assert not (project / "f").exists()
    assert await nub.ask("something else", "ok") == "ok"


@pytest.mark.parametrize("useless", ["", MALFORMED])
async def test_a_useless_reply_is_asked_for_again_and_counted(useless, nub):
    assert (await nub.ask("go", useless, "ok")).endswith("ok")
    assert nub.session.state().usage.input == 20


@pytest.mark.parametrize(
    ("useless", "tries", "words"),
    [
        (MALFORMED, 3, "malformed tool call"),
        (Reply(finish="content_filter"), 1, "refused to answer"),
        (Reply(finish="length"), 1, "ran out of tokens"),
    ],
)
async def test_tries_are_bounded_and_each_is_billed(useless, tries, words, nub, endpoint):
    assert words in (await nub.attempt("go", *[useless] * tries)).error
    assert (len(endpoint.requests), nub.session.state().usage.input) == (tries, 10 * tries)


async def test_a_whole_reply_needs_no_finish_reason_and_its_usage_is_read(nub):
    counts = {"prompt_tokens": 5, "completion_tokens": 1, "total_tokens": 25}
    cost = {"cost": 0.5, "is_byok": True, "cost_details": {"upstream_inference_cost": 1}}
    reply = Raw([chunk(content="ok"), sse({"usage": counts | cost}), sse("[DONE]")])
    assert await nub.ask("go", reply) == "ok"
    assert (nub.session.state().usage.output, nub.session.state().usage.cost) == (20, 1.5)


@pytest.mark.parametrize(
    "overflow",
    [
        Reply(finish="model_context_window_exceeded"),
        Failure(400, {"error": "Prompt exceeds max length"}),
    ],
)
async def test_an_overflow_in_any_form_compacts(overflow, nub):
    await nub.ask("one", "a")
    assert await nub.ask("two", overflow, "summary", "b") == "b"
    assert "compacted" in nub.notices
