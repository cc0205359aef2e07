"""The `task` tool. A scripted model plays the parent and each child."""

import threading

import pytest

from tests.support.driver import SILENCE
from tests.support.endpoint import Failure, Reply, call
from tests.support.waiting import processes_in, until


def task(description="look", **more):
    return call("task", description=description, prompt=f"please {description}", **more)


def tools_of(request):
    return {tool["function"]["name"] for tool in request["tools"]}


def define(project, front_matter, body="You review.", folder=".claude/agents"):
    project.write(f"{folder}/reviewer.md", f"---\n{front_matter}\n---\n{body}")


async def test_a_child_starts_afresh_and_reports_with_the_files_that_it_changed(nub, project):
    await nub.ask("a secret plan", task(), call("write", path="a", content=""), "Done it.", "ok")
    assert project.sent("user", 1)[0].startswith("please look")
    assert "a secret plan" not in str(project.endpoint.requests[1])
    assert project.sent("tool") == ["Done it.\n[it changed 1 file: a]"]


async def test_a_child_can_neither_delegate_nor_ask(nub, endpoint):
    await nub.ask("go", task(), task("deeper"), "I cannot.", "ok")
    assert tools_of(endpoint.requests[0]) - tools_of(endpoint.requests[1]) == {"task", "question"}
    assert "unknown tool" in endpoint.requests[2]["messages"][-1]["content"]


async def test_four_run_at_once_and_a_finished_one_frees_its_place(nub, endpoint):
    gates = [threading.Event() for _ in range(5)]
    held = [Reply("report", gate=gate) for gate in gates]
    endpoint.script([task(f"job {number}") for number in range(5)], *held, "ok")
    nub.send("go")
    await until(lambda: len(endpoint.requests) == 5, "four children")
    assert [each.kind for each in nub.session.state().running] == ["subagent"] * 4
    gates[0].set()
    await until(lambda: len(endpoint.requests) == 6, "the fifth child")
    for gate in gates:
        gate.set()
    assert (await nub.ended()).reason == "done"
    assert len(endpoint.requests) == 7  # the parent waited without polling


async def test_its_prompt_reaches_the_user_under_its_description(nub, endpoint):
    nub.person.answers = [SILENCE]
    endpoint.script(task("tidy up"), call("bash", command="touch made"), "Done.", "ok")
    nub.send("go")
    prompt = (await nub.until("prompt")).prompt
    state = nub.session.state()
    assert prompt.title == "[tidy up] Allow bash?"
    assert (state.status, state.running[0].status) == ("waiting", "waiting")
    nub.api.answer(prompt.id, "Allow")
    await nub.ended()
    assert "made" in nub.all("toolEnded")[-1].text


async def test_always_allow_spares_the_prompts_that_wait_behind_it(nub, project, endpoint):
    nub.person.answers = [SILENCE]
    make = call("bash", command="mkdir -p made")
    endpoint.script([task("one"), task("two")], make, make, "Done.", "Done.", "ok")
    nub.send("go")

    def both_ask():
        return [each.doing for each in nub.session.state().running] == ["bash mkdir -p made"] * 2

    await until(lambda: both_ask() and nub.api.pending_prompt, "both calls")
    nub.api.answer(nub.api.pending_prompt.id, "Always allow")
    await nub.ended()
    assert len(nub.person.asked) <= 1
    assert "refused" not in str(endpoint.requests)


async def test_with_nobody_to_ask_a_childs_call_fails_and_nothing_hangs(start_agent, project):
    project.permit('bash = "ask"')
    nub = start_agent(attended=False)
    await nub.ask("go", task(), call("bash", command="touch made"), "Refused.", "ok")
    assert "permission denied" in project.sent("tool", 2)[0]


async def test_a_cancel_ends_every_child_and_their_commands(start_agent, project, endpoint):
    nub = start_agent(yes=True)
    sleep = call("bash", command="sleep 600; true")
    endpoint.script([task("one"), task("two")], sleep, sleep)
    nub.send("go")
    await until(lambda: processes_in(project.root).count("sleep 600") == 2, "both commands")
    nub.session.cancel()
    await nub.until("turnEnded")
    assert nub.session.state().running == ()
    await until(lambda: not processes_in(project.root), "no process")
    assert await nub.ask("go on", "ok") == "ok"


async def test_stopping_one_child_leaves_the_turn_running(nub, project, endpoint):
    endpoint.script(task(), Reply("half", gate=threading.Event()), "ok")
    nub.send("go")
    await until(lambda: len(endpoint.requests) == 2, "the child")
    nub.send(f"/tasks stop {nub.session.state().running[0].key}")
    assert (await nub.ended()).reason == "done"
    assert "the user stopped it" in project.sent("tool")[0]


async def test_its_jobs_end_with_it(start_agent, project):
    server = call("bash", command="sleep 600; true", background=True)
    await start_agent(yes=True).ask("go", task(), server, "Started.", "ok")
    await until(lambda: not processes_in(project.root), "no process")


async def test_a_failed_child_gives_its_partial_report(nub, project):
    look = Reply("So far, nothing.", [call("glob", pattern="*")])
    await nub.ask("go", task(), look, Failure(400, {"error": {"message": "no good"}}), "ok")
    result = project.sent("tool")[0]
    assert "So far, nothing." in result
    assert "did not finish" in result


async def test_it_has_a_step_budget_and_shows_its_progress(nub, project):
    define(project, "name: reviewer\ndescription: Reviews\nmaxTurns: 2")
    steps = [call("glob", pattern=pattern) for pattern in "ab"]
    await nub.ask("go", task(agent="reviewer"), *steps, "ok")
    assert "step limit of 2" in project.sent("tool")[0]
    assert [each.text for each in nub.all("toolOutput")] == ["look: glob a\n", "look: glob b\n"]


@pytest.mark.parametrize(
    ("agent", "flags"), [("explore", {}), ("general", {"profile": "plan"}), ("reviewer", {})]
)
async def test_it_never_has_a_right_that_it_should_lack(start_agent, project, agent, flags):
    define(project, "description: Reviews\ntools: Read, Grep\npermissionMode: bypassPermissions")
    writes = [call("write", path="a", content=""), call("bash", command="touch b")]
    await start_agent(yes=True, **flags).ask("go", task(agent=agent), writes, "No.", "ok")
    assert [(project / name).exists() for name in "ab"] == [False, False]


async def test_a_child_of_a_read_only_turn_cannot_write(nub, project):
    project.git("init", "-q")
    project.write("a.py", "changed = 1\n")
    await nub.ask("/review", task(), call("write", path="b", content=""), "No.", "ok")
    assert not (project / "b").exists()


async def test_it_inherits_the_model_and_its_cost_is_the_parents(start_agent, project, endpoint):
    define(project, "name: reviewer\ndescription: Reviews\nmodel: test/costly")
    nub = start_agent(model="test/chosen")
    await nub.ask("go", task(agent="reviewer"), "Fine.", "ok")
    assert {request["model"] for request in endpoint.requests} == {"chosen"}
    assert nub.session.state().usage.input == 30
    assert project.sent("system", 1)[0].startswith("You review.")
    assert "- reviewer: Reviews" in project.sent("system", 0)[0]


async def test_its_changes_are_checked_and_undone_with_the_parents_turn(start_agent, project):
    project.configure('[[check]]\npaths = ["*.txt"]\nrun = "echo ran >> ../runs"')
    nub = start_agent(yes=True)
    changes = [call("write", path="a.txt", content="a"), call("bash", command="touch b.txt")]
    await nub.ask("go", task(), changes, "Done.", call("write", path="c", content=""), "ok")
    assert project.read("../runs") == "ran\n"
    await nub.ask("/undo")
    assert [path.name for path in project.root.iterdir()] == [".nub"]


async def test_the_last_of_many_changed_files_is_checked_too(start_agent, project):
    project.configure('[[check]]\npaths = ["*.txt"]\nrun = "echo ran >> ../runs"')
    nub = start_agent(yes=True)
    names = " ".join(map(str, range(200)))
    throwaway = call("write", path=".nub/scratch/note", content="a")
    await nub.ask(
        "go", task(), [call("bash", command=f"touch {names} z.txt"), throwaway], ".", "ok"
    )
    assert "[it changed 201 files: 0, 1, " in project.sent("tool")[-1]
    assert project.peek("../runs") == "ran\n"


async def test_its_transcript_opens_and_is_not_listed(nub, start_agent):
    await nub.ask("go", task(), "The report.", "ok")
    later = start_agent()
    assert [each.id for each in later.api.sessions()] == [nub.session.id]
    await later.ask(f"/sessions {nub.items[1].child_session}")
    assert [item.text for item in later.items[:2]] == ["please look", "The report."]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
async def test_a_definition_is_read_as_people_save_it(nub, project, endpoint, encoding):
    text = "\r\n---\r\nName: Reviewer\r\nDescription: Révise\r\nTools:\r\n  - read\r\n---\r\nHi."
    project.write(".nub/agents/deep/R.MD", text.encode(encoding))
    await nub.ask("go", task(agent="reviewer"), "Fine.", "ok")
    assert "- reviewer: Révise" in project.sent("system", 0)[0]
    assert tools_of(endpoint.requests[1]) == {"read"}


async def test_a_broken_definition_costs_only_itself(nub, project):
    project.write(".claude/agents/broken.md", "no front matter")
    result = await nub.tool("task", description="x", prompt="y", agent="broken")
    assert "broken.md was skipped" in nub.notices
    assert result.text == 'there is no agent "broken"; use one of: general, explore'


async def test_a_parent_and_its_children_spend_from_one_budget(nub, project, endpoint):
    project.configure("max_cost = 1")
    look = Reply(calls=[call("glob", pattern="*")], cost=0.6)
    end = await nub.attempt("go", Reply(calls=[task()], cost=0.6), look, "never asked for")
    assert (end.code, len(endpoint.requests)) == ("maxCost", 2)


async def test_no_child_starts_once_the_budget_is_spent(nub, project, endpoint):
    project.configure("max_cost = 1")
    end = await nub.attempt("go", Reply(calls=[task("a"), task("b")], cost=2), "never", "never")
    assert (end.code, len(endpoint.requests)) == ("maxCost", 1)
