"""The ways to answer a permission, and to be asked less."""

import pytest

from tests.support.driver import SILENCE
from tests.support.endpoint import call
from tests.support.waiting import until


async def until_asked(nub, *commands):
    nub.person.answers = [SILENCE] * len(commands)
    nub.endpoint.script(*(call("bash", command=each) for each in commands), "ok")
    nub.send("go")
    return (await nub.until("prompt")).prompt


@pytest.mark.parametrize("typed", ["Deny: use pnpm", "deny, use pnpm", "/deny use pnpm"])
async def test_a_refusal_with_a_reason_takes_one_step(nub, project, typed):
    await until_asked(nub, "mkdir a")
    nub.send(typed)
    assert (await nub.ended()).returned == ()
    assert project.sent("tool") == [
        "permission denied: the user refused this bash call, and said: use pnpm"
    ]
    assert len(project.sent("user")) == 1


async def test_the_protocol_takes_a_reason_and_a_changed_rule(open_editor, project):
    editor = await open_editor(plugin={"chat": True})
    editor.answers = [SILENCE, SILENCE]
    commands = ("rmdir x", "mkdir out-1", "mkdir out-2")
    await editor.send("go", *(call("bash", command=each) for each in commands), "ok")
    first = (await editor.state_when("waiting"))["prompt"]
    await editor.request("nub/answer", promptId=first["id"], answer="Deny", reason="keep it")
    await until(lambda: len(editor.events("prompt")) == 3, "the second prompt")
    second = editor.events("prompt")[-1]["prompt"]
    assert second["editableRule"] == "mkdir *"
    await editor.request(
        "nub/answer", promptId=second["id"], answer="Always allow", rule="mkdir out-*"
    )
    await editor.ended()
    assert project.sent("tool")[0].endswith("said: keep it")
    assert (project / "out-2").is_dir()
    stored = next(project.home.glob(".local/state/nub/projects/*")).read_text()
    assert '"mkdir out-*"' in stored
    assert '"mkdir *"' not in stored


async def test_a_rule_cannot_be_given_where_none_may_be_remembered(nub, project):
    nub.person.answers = ["Always allow: *"]
    assert (await nub.tool("write", path=".envrc", content="")).is_error
    assert "nothing" in await nub.ask("/permissions")


@pytest.mark.parametrize("rule", ["mkdir *", '"mkdir *"', "`mkdir*`"])
async def test_a_rule_can_be_added_and_holds_only_in_the_project(nub, project, rule):
    assert "allowed the command `mkdir" in await nub.ask(f"/permissions allow {rule}")
    assert not (await nub.tool("bash", command="mkdir a")).is_error
    assert (await nub.tool("bash", command="mkdir ../a")).is_error
    assert (await nub.attempt("/permissions allow")).usage_error


@pytest.mark.parametrize(
    ("rule", "remedy"),
    [("bash", "/auto"), ("fetch", "allow_hosts"), ("Bash(npm test:*)", "npm test *")],
)
async def test_a_rule_that_would_not_do_what_it_seems_to_is_refused(nub, rule, remedy):
    assert remedy in (await nub.attempt(f"/permissions allow {rule}")).error
    assert "nothing" in await nub.ask("/permissions")


async def test_a_file_operation_can_be_allowed_by_its_name(nub, project):
    project.permit('edit = "ask"')
    project.write("a", "")
    await nub.ask("/permissions allow move")
    assert not (await nub.tool("move", path="a", to="b")).is_error


async def test_auto_stops_the_prompts_of_one_session_at_once(nub, project):
    await until_asked(nub, "mkdir a", "touch b")
    nub.send("/auto on")
    await nub.ended()
    assert (project / "a").is_dir()
    assert (project / "b").exists()
    assert len(nub.person.asked) == 1
    assert "auto" in nub.session.state().facts
    first = nub.session.id
    await nub.ask("/new")
    assert not nub.session.state().auto
    nub.session.switch(first)
    assert nub.session.state().auto
    await nub.ask("/auto off")
    nub.person.answers = []
    assert (await nub.tool("bash", command="touch c")).is_error


async def test_auto_leaves_the_deny_lists_and_the_files_that_run_later(nub, project):
    project.permit('deny_bash = ["mkdir*"]\nwrite = "ask"')
    project.write(".env", "")
    await nub.ask("/auto")
    assert not (await nub.tool("write", path="a", content="")).is_error
    for command in ("mkdir b", "cat .env", "cat .en*", "touch c; grep -r x . > found"):
        assert "not allowed" in (await nub.tool("bash", command=command)).text
    assert not (await nub.tool("bash", command="ls .en*; grep -r --exclude=.env '' .")).is_error
    assert nub.person.asked == []
    assert (await nub.tool("write", path=".envrc", content="")).is_error
    assert len(nub.person.asked) == 1


async def test_dependencies_are_free_to_read_but_not_their_secrets(start_agent, project):
    library = project.home / "venv/lib/python3.12/site-packages/lib"
    for name in ("a.py", "k.pem", "../../../../private"):
        project.write(library / name, "x")
    nub = start_agent(attended=False)
    assert (await nub.tool("read", path=f"{library}/a.py")).text == "1\tx"
    for name in ("k.pem", "../../../../private"):
        assert (await nub.tool("read", path=f"{library}/{name}")).is_error
    assert (await nub.tool("write", path=f"{library}/b.py", content="")).is_error


async def test_the_scratch_folder_takes_files_that_nobody_has_to_see(start_agent, project):
    project.git("init", "-q")
    project.configure('[[check]]\nrun = "false"')
    nub = start_agent(attended=False)
    assert ".nub/scratch/" in (await nub.tool("write", path="../try.sh", content="")).text
    assert ".nub/scratch/" in project.sent("system")[0]
    assert not (await nub.tool("write", path=".nub/scratch/try.sh", content="echo hi")).is_error
    assert "hi" in (await nub.tool("bash", command="sh .nub/scratch/try.sh")).text
    assert project.git("status", "--short") == ""
    assert nub.session.state().changes == ()
    for name in ("../config.toml", ".envrc"):
        assert (await nub.tool("write", path=f".nub/scratch/{name}", content="")).is_error
