"""The commands that people bring from other agents, and the limits of a turn."""

import json
import threading

import pytest

from nub_lsp.agent.api import Submission
from tests.support.endpoint import Reply, call

LOOK = call("glob", pattern="*")


async def test_the_status_has_cost_profile_and_context_after_any_move(start_agent, project):
    project.configure('default_profile = "plan"', caps="max_context = 100000")
    nub = start_agent()
    await nub.ask("one", Reply("1", usage=(10_000, 0, 0), cost=0.25))
    await nub.ask("two", Reply("2", usage=(30_000, 0, 500), cost=0.01))
    assert nub.session.state().facts == ("profile: plan", "$0.26", "context: 30%")
    last, whole = (await nub.ask("/cost")).splitlines()[1:]
    assert last.split()[-4:] == ["30,000", "500", "0", "$0.0100"]
    assert whole.split()[-4:] == ["40,000", "500", "0", "$0.26"]

    await nub.ask("/rewind")
    assert nub.session.state().facts == ("profile: plan", "$0.26", "context: 10%")
    later = start_agent()
    await later.ask(f"/sessions {nub.session.id}")
    assert later.session.state().facts[-2:] == ("$0.26", "context: 10%")


async def test_effort_comes_from_the_session_then_the_profile(start_agent, project, endpoint):
    project.configure('effort = "low"\n[profile.deep]\neffort = "medium"')
    nub = start_agent()
    for command in ("/cost", "/profile deep", "/effort HIGH"):
        await nub.ask(command)
        await nub.ask("hi", "ok")
    later = start_agent()
    later.session.switch(nub.session.id)
    await later.ask("hi", "ok")
    await later.ask("/effort default")
    await later.ask("hi", "ok")
    sent = [request["reasoning_effort"] for request in endpoint.requests]
    assert sent == ["low", "medium", "high", "high", "medium"]
    assert "use one of default, none" in (await later.attempt("/effort hard")).error


@pytest.mark.parametrize(
    ("command", "answer"),
    [("/context", "system prompt"), ("/cost", "cost"), ("/diff", "no changes"), ("/tree", "user")],
)
async def test_a_command_that_only_shows_answers_during_a_turn(nub, endpoint, command, answer):
    endpoint.script(Reply("half", gate=threading.Event()))
    nub.send("go")
    await nub.until("text")
    nub.send(command)
    assert answer in (await nub.until("notice")).text
    assert nub.items[-1].kind == "output"
    nub.send(command, "followUp")
    assert nub.session.state().summary == "running, queued: 1"


async def test_a_bug_in_a_command_beside_a_turn_is_told_and_loses_no_text(
    nub, endpoint, monkeypatch
):
    monkeypatch.setattr("nub_lsp.agent.parallel.tasks.start", None)
    endpoint.script(Reply("half", gate=threading.Event()))
    nub.send("go")
    await nub.until("text")
    nub.send("/background tidy up")
    assert "nub has a bug" in (await nub.until("notice")).text
    assert (nub.items[-1].text, nub.items[-1].returned) == ("/background tidy up", True)


async def test_context_lists_the_tools_of_a_model_that_takes_patches(nub, project):
    project.configure(caps="patch = true")
    assert "grep, apply_patch, bash" in await nub.ask("/context")


async def test_a_model_that_the_endpoint_does_not_list_gets_a_warning(nub):
    await nub.ask("/model test/scripted")
    assert not nub.notices
    await nub.ask("/model test/scriptd")
    assert "does not list test/scriptd; the nearest is test/scripted" in nub.notices


async def test_rewind_hands_a_message_back(nub, project):
    for text in ("one", "two", "three"):
        await nub.ask(text, "ok")
    assert (await nub.attempt("/rewind")).taken_back == "three"
    nub.person.answers = ["one (n2)"]
    assert (await nub.attempt("/rewind pick")).taken_back == "one"
    assert nub.person.asked[-1].choices == ("Cancel", "two (n4)", "one (n2)")
    assert (await nub.attempt("/rewind n3")).taken_back == ""
    assert "not one of your messages" in (await nub.attempt("/rewind n3 --before")).error


async def test_an_own_command_runs_unasked_and_the_model_sees_it_later(start_agent, project):
    nub = start_agent()
    assert "[exit status 3]" in await nub.ask("/run touch made; expr 40 + 2; exit 3")
    assert (nub.person.asked, project.endpoint.requests) == ([], [])
    later = start_agent()
    later.session.switch(nub.session.id)
    assert later.items == nub.items
    assert [item.text for item in later.items[1:]] == ["[exit status 3]", "42"]
    await later.ask("why?", "because")
    assert "42\n[exit status 3]" in project.sent("user")[0]
    later.person.answers = ["Undo"]
    await later.ask("/undo")
    assert not (project / "made").exists()


async def test_only_a_typed_exclamation_mark_runs_and_deny_rules_hold(nub, project):
    project.permit('deny_bash = ["rm *"]')
    await nub.ask("!touch sent", "that is text")
    for text in ("!touch typed", "!rm typed"):
        nub.session.submit(Submission(text, is_typed=True))
        end = await nub.ended()
    assert [path.name for path in project.root.glob("[st]*")] == ["typed"]
    assert (end.returned, "permission denied" in end.error) == (("!rm typed",), True)


async def test_clear_starts_a_session_unless_a_skill_has_its_name(nub, project):
    first = nub.session.id
    await nub.ask("/clear")
    assert nub.session.id != first
    project.write(".nub/skills/clear/SKILL.md", "---\ndescription: tidy\n---\nTidy up.")
    assert await nub.ask("/clear", "tidied") == "tidied"


@pytest.mark.parametrize(
    ("flag", "value", "code"), [("--max-steps", "2", "maxSteps"), ("--max-cost", "0.5", "maxCost")]
)
def test_a_limit_stops_a_run_that_can_be_resumed(project, endpoint, flag, value, code):
    endpoint.script(*[Reply(calls=[LOOK], cost=0.3)] * 2, "done")
    run = project.nub("-p", flag, value, "--json", "go")
    assert (run.returncode, json.loads(run.stdout.splitlines()[-1])["code"]) == (1, code)
    assert len(endpoint.requests) == 2
    assert project.nub("resume", flag, value, "-p", "go on").stdout == "done\n"
    assert "give a" in project.nub("-p", "go", flag, "0").stderr


async def test_a_cost_limit_needs_a_price_and_no_project_raises_it(nub, project):
    project.configure("max_cost = 0.1")
    project.write(".nub/config.toml", "max_cost = 100")
    unpriced = await nub.attempt("go", LOOK)
    assert "price is unknown" in unpriced.error
    assert (unpriced.code, unpriced.usage_error) == ("maxCost", False)
    assert (await nub.attempt("go", Reply(calls=[LOOK], cost=0.2))).code == "maxCost"


async def test_a_task_that_is_waited_for_ends_with_the_code_of_its_limit(start_agent):
    nub = start_agent(attended=False, max_steps=1)
    assert (await nub.attempt("/background go", LOOK)).code == "maxSteps"
