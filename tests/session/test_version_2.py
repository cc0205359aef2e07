"""What the second release stored must open in every later nub. Never regenerate these files."""

import shutil
from pathlib import Path

import pytest

from nub_lsp.config.places import Project, logins_folder, state_home
from nub_lsp.model.signin import store
from tests.support.endpoint import Failure

STORED = Path(__file__).parents[1] / "data" / "version-2"
SESSION = "20261229-075118-eb45"
AT_FIRST = {"calc.py": "def add(a, b):\n    return a - b\n", "old.txt": "moved\n"}
AT_FIRST |= {"gone.txt": "deleted\n", "docs/new.txt": "", "made.txt": ""}


@pytest.fixture
def resumed(start_agent, project):
    """The agent in the stored project, which has moved here with its user's state."""
    shutil.copytree(STORED / "project", project.root, dirs_exist_ok=True)
    shutil.copytree(STORED / "records", project / ".nub")
    shutil.copytree(STORED / "state/journals", state_home() / "journals")
    shutil.copytree(STORED / "tasks", Project.at(project.root).tasks)
    nub = start_agent(yes=True)
    nub.session.switch(SESSION)
    return nub


async def test_a_session_that_was_killed_in_a_reply(resumed, project):
    shown = str(resumed.items)
    facts = ("echo ran", "echo checked", "old.txt → docs/new.txt", "Half an answer")
    assert [fact for fact in facts if fact not in shown] == []
    assert resumed.session.state().effort == "high"
    await resumed.ask("/retry", "A whole answer.")
    assert "Tidied." in project.sent("assistant")
    (child,) = (STORED / "records/sessions" / SESSION).iterdir()
    await resumed.ask(f"/sessions {child.stem}")
    answer, way_back = resumed.items[-2:]
    assert answer.text == "It is small."
    assert f"/sessions {SESSION} leads back" in way_back.text


async def test_a_plan(resumed, project):
    await resumed.ask("/approve", "Done.")
    assert "1. Add mul." in str(project.sent("user")[-1])


@pytest.mark.parametrize("command", ["/undo", "/revert"])
async def test_the_journal_and_the_changes_under_review(resumed, project, command):
    await resumed.ask("/changes")
    state = resumed.session.state()
    kinds = {Path(file.path).name: file.kind for file in state.changes}
    assert kinds.items() >= {"calc.py": "edited", "new.txt": "moved", "gone.txt": "deleted"}.items()
    assert [finding.message for finding in resumed.all("changes")[-1].findings] == [
        "It has no test."
    ]
    await resumed.ask(command)
    assert {name: project.peek(name) for name in AT_FIRST} == AT_FIRST


async def test_a_task(resumed, project):
    assert "Added." in await resumed.ask("/tasks show 1")
    await resumed.ask("/tasks apply 1")
    assert project.read("notes.txt") == "two\n"


async def test_a_configuration_and_approvals(nub, project):
    project.write(project.home / ".config/nub/config.toml", (STORED / "config.toml").read_bytes())
    project.write(Project.at(project.root).approvals, (STORED / "approvals.json").read_bytes())
    shown = await nub.ask("/permissions")
    facts = ("*.internal.example", "`uv run pytest *`", "wiki.example, a private address")
    assert [fact for fact in facts if fact not in shown] == []
    assert "read, symbol, fetch, task" in await nub.ask("/profile careful")


async def test_what_a_server_has_refused(start_agent, endpoint):
    refusal = Failure(500, {"error": "conversation roles must alternate"})
    first = start_agent()
    await first.ask("one", "1")
    await first.ask("/run echo two")
    await first.ask("three", refusal, "3")
    (learnt,) = (state_home() / "refusals").iterdir()  # its name depends on the server's port
    shutil.copy(STORED / "refusals.json", learnt)
    await start_agent().ask("four", "4")
    assert ["stream_options" in request for request in endpoint.requests[-2:]] == [True, False]


def test_sign_ins():
    shutil.copytree(STORED / "state/logins", logins_folder())
    assert store.signed_in() == ["chatgpt", "gateway"]
    assert set(store.stored_secrets()) == {"an-access-token", "a-refresh-token", "a-stored-key"}
    assert store.read_registration().client_id == "a-client"
