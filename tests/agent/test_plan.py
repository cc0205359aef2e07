"""`/plan`, `/approve`, and the commands that a turn which only reads may run."""

from pathlib import Path

import pytest

from tests.support.endpoint import Failure, call

WRITE = call("write", path="made", content="x")


async def test_a_plan_changes_nothing_and_is_carried_out_as_edited(start_agent, project):
    project.write("a.txt", "text")
    nub = start_agent(yes=True)
    calls = [WRITE, call("bash", command="touch made"), call("bash", command="ls")]
    await nub.ask("/plan tidy @a.txt", calls, "1. Tidy")
    assert [each.is_error for each in nub.all("toolEnded")] == [True, True, False]
    assert not (project / "made").exists()
    assert "1\ttext" in project.sent("user")[0]
    plan = Path(nub.session.state().plan)
    assert (plan.parent, plan.read_text()) == (project / ".nub/plans", "1. Tidy\n")

    plan.write_text("1. Tidy, my way\n")
    resumed = start_agent()
    resumed.session.switch(nub.session.id)
    await resumed.ask("/approve", WRITE, "done")
    assert "Tidy, my way" in str(project.sent("user")[-1])
    assert project.read("made") == "x"
    assert resumed.session.state().plan is None


async def test_a_second_plan_starts_from_the_edited_first(nub, project):
    await nub.ask("/plan tidy", "first")
    Path(nub.session.state().plan).write_text("edited")
    await nub.ask("/plan shorter", "second")
    assert "edited" in str(project.sent("user")[-1])
    await nub.ask("why?", "because")
    await nub.ask("/approve", "done")
    assert "second" in str(project.sent("user")[-1])


async def test_a_plan_still_awaits_approval_after_an_own_command(nub):
    await nub.ask("/plan tidy", "first")
    plan = nub.session.state().plan
    await nub.ask("/run echo one")
    assert nub.session.state().plan == plan


async def test_what_cannot_be_planned_or_approved_says_why(nub):
    assert "say what to plan" in (await nub.attempt("/plan")).error
    assert "no plan to approve" in (await nub.attempt("/approve")).error
    await nub.ask("/plan tidy", "first")
    plan = Path(nub.session.state().plan)
    await nub.ask("/profile plan")
    assert "/profile default" in (await nub.attempt("/approve")).error
    plan.write_text("\n")
    assert "is empty" in (await nub.attempt("/approve")).error


@pytest.mark.parametrize("flags", [{"attended": False}, {"yes": True}])
async def test_the_plan_profile_runs_only_what_reads(start_agent, project, flags):
    project.write(".env", "hunter2")
    project.git("init", "-q")
    project.git("commit", "-qm", "first", "--allow-empty")
    nub = start_agent(profile="plan", **flags)
    assert "first" in (await nub.tool("bash", command="git log --oneline")).text
    assert "only read" in (await nub.tool("bash", command="touch made")).text
    assert ".env, which is denied" in (await nub.tool("bash", command="grep -r hunter .")).text
    assert not (project / "made").exists()


async def test_a_deleted_plan_is_not_replaced_by_the_one_before(nub, project):
    await nub.ask("/plan tidy", "first")
    await nub.attempt("/plan shorter", Failure(400, {"error": {"message": "no luck"}}))
    await nub.ask("/approve", "done")
    assert "```markdown\nfirst" in project.sent("user")[-1]

    await nub.ask("/plan again", "second")
    Path(nub.session.state().plan).unlink()
    assert "is gone" in (await nub.attempt("/approve")).error
