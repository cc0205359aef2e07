import re
import threading

import pytest

from tests.support.endpoint import Failure, Reply, call

OVERFLOW = Failure(400, {"error": {"code": "context_length_exceeded", "message": "too long"}})


def is_summary_request(request):
    return "tools" not in request


def model(endpoint, *replies, summary="SUMMARY"):
    """Plays the replies, and gives `summary` whenever that is asked for."""
    waiting = list(replies)
    endpoint.script(*[lambda r: summary if is_summary_request(r) else waiting.pop(0)] * 60)


def summaries(endpoint):
    return [request for request in endpoint.requests if is_summary_request(request)]


async def test_compact_carries_the_facts_over_and_keeps_the_originals(nub, project, endpoint):
    project.configure('compaction_model = "cheap"')
    todos = call("todo", items=[{"text": "shipped", "status": "done"}, {"text": "still open"}])
    model(endpoint, todos, call("write", path="made.py", content=""), "chatter", "ok", "ok")
    await nub.ask("build the thing")
    node = nub.session.state().session.head
    assert re.fullmatch(r"compacted 6 nodes into a \d+-token summary\n", await nub.ask("/compact"))
    assert summaries(endpoint)[0]["model"] == "cheap"
    await nub.ask("next")
    sent = "".join(project.sent()[1:])
    assert all(fact in sent for fact in ("SUMMARY", "build the thing", "still open", "made.py"))
    assert "chatter" not in sent
    assert "shipped" not in sent
    await nub.ask(f"/branch {node}")
    await nub.ask("from before")
    assert "chatter" in project.sent("assistant")


async def test_it_starts_at_three_quarters_and_cuts_between_turns(nub, project, endpoint):
    project.configure(caps="max_context = 10000")
    model(
        endpoint, "x" * 22_000, "recent" * 800, "ok"
    )  # with the fixed 1,400 tokens: 69%, then 81%
    for text in ("one", "two"):
        await nub.ask(text)
    assert summaries(endpoint) == []
    await nub.ask("three")
    assert "compacted 2 nodes" in nub.notices
    assert project.sent()[-2:] == ["recent" * 800, "three"]


async def test_a_long_turn_keeps_the_plan_that_it_carries_out(nub, project, endpoint):
    project.configure(caps="max_context = 6000")
    project.write("long", "a line of text\n" * 250)
    reads = [call("read", path="long", offset=number) for number in range(1, 6)]
    model(endpoint, "1. THE STEP", *reads, "done", "ok")
    await nub.ask("/plan tidy")
    await nub.ask("/approve")
    assert len(summaries(endpoint)) > 1
    assert "1. THE STEP" in "".join(project.sent("user"))
    await nub.ask("/compact")
    await nub.ask("next")
    assert "1. THE STEP" not in "".join(project.sent("user"))


async def test_a_retry_after_compact_goes_on_from_the_summary(nub, project, endpoint):
    endpoint.script(Reply("Half", gate=threading.Event()))
    nub.send("go")
    await nub.until("text")
    nub.session.cancel()
    await nub.ended()
    await nub.ask("/compact", "SUMMARY")
    await nub.ask("/retry", "Whole.")
    assert "SUMMARY" in "".join(project.sent("user"))


async def test_a_large_output_cap_is_no_reason(nub, project, endpoint):
    project.configure(caps="max_context = 32000, max_output = 32000")
    model(endpoint, "a", "b")
    await nub.ask("hi")
    await nub.ask("hi")
    assert summaries(endpoint) == []


async def test_one_long_turn_is_cut_between_pairs_again_and_again(nub, project, endpoint):
    project.configure(caps="max_context = 6000")
    for number in range(12):
        project.write(f"f{number}", f"{number} is a line of text\n" * 90)
    reads = [[call("read", path=f"f{n}"), call("read", path=f"f{n + 1}")] for n in range(11)]
    model(endpoint, *reads, "done")
    assert await nub.ask("the long task") == "done"  # the endpoint refuses a broken pair
    assert 2 <= len(summaries(endpoint)) <= 5
    assert "SUMMARY" in summaries(endpoint)[1]["messages"][-1]["content"]
    assert "the long task" in project.sent("user")[0]
    assert "interrupted" not in str(endpoint.requests)


async def test_a_huge_result_is_clipped_for_the_summary(nub, project, endpoint):
    project.configure(caps="max_context = 8000")
    for name in "abcdefgh":
        project.write(name, ("y" * 99 + "\n") * 500)
    model(endpoint, [call("read", path=name) for name in "abcdefgh"], "done")
    await nub.ask("go")
    assert len(summaries(endpoint)) == 1
    assert max(map(len, endpoint.bodies)) < 8000 * 3


async def test_a_page_is_small_enough_to_be_seen_before_it_is_folded(nub, project, endpoint):
    project.configure(caps="max_context = 8000")
    project.write("f", ("y" * 99 + "\n") * 500)
    model(endpoint, call("read", path="f"), "done")
    await nub.ask("go")
    assert "go on with offset" in project.sent("tool")[0]


async def test_a_message_that_is_too_large_does_not_block_the_next(nub, project, endpoint):
    model(endpoint, OVERFLOW, OVERFLOW, "ok")
    assert "/rewind" in (await nub.attempt("x" * 100_000)).error
    assert await nub.ask("never mind") == "ok"
    assert len(endpoint.bodies[-1]) < 20_000


async def test_an_overflow_is_met_once(nub, project, endpoint):
    model(endpoint, "first", OVERFLOW, "second", OVERFLOW, OVERFLOW)
    await nub.ask("one")
    assert await nub.ask("two") == "second"
    assert "too long" in (await nub.attempt("three")).error
    assert len(summaries(endpoint)) == 2
    assert "first" in await nub.ask("/tree")


@pytest.mark.parametrize("failure", [OVERFLOW, Failure(401, {"error": "no"}), ""])
async def test_a_failed_compaction_harms_nothing_and_is_not_repeated(
    nub, project, endpoint, failure
):
    project.configure(caps="max_context = 500")
    model(
        endpoint,
        "first",
        call("glob", pattern="a"),
        call("glob", pattern="b"),
        "ok",
        summary=failure,
    )
    await nub.ask("one")
    assert await nub.ask("two") == "ok"
    assert nub.notices.count("compaction failed") == 1
    assert project.sent("user") == ["one", "two"]
    assert len(summaries(endpoint)) <= 3  # the tries of one compaction


async def test_a_tiny_budget_warns_and_carries_on(nub, project, endpoint):
    project.configure(caps="max_context = 500")
    model(endpoint, "first", call("glob", pattern="*"), "second")
    await nub.ask("one")
    assert await nub.ask("two") == "second"
    assert "the fixed prompt alone is larger" in nub.notices
    assert "compacted 2 nodes" in nub.notices


async def test_a_served_window_that_is_too_small_is_refused(nub, project, endpoint):
    endpoint.served_context = 4096
    project.write("AGENTS.md", "word " * 4000)
    error = (await nub.attempt("hi")).error
    assert re.search(r"window of 4096 tokens.* about [56]\d\d\d\. Load it with a larger", error)
    assert endpoint.requests == []
