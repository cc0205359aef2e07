"""What version 1 stored must open in every later nub. Never regenerate these files."""

import json
from pathlib import Path

from nub_lsp.config.places import Project
from tests.support.images import images_sent

STORED = Path(__file__).parents[1] / "data" / "version-1"
SESSION = (STORED / "session.jsonl").read_bytes()


async def test_a_session_and_its_journal(nub, project):
    name = json.loads(SESSION.partition(b"\n")[0])["id"]
    project.write(f".nub/sessions/{name}.jsonl", SESSION)
    project.write(".nub/journal/journal.sqlite", (STORED / "journal.sqlite").read_bytes())
    project.write("calc.py", "def add(a, b):\n    return a + b\n")
    nub.agent.switch(name)
    await nub.ask("hi", "ok")
    assert "add() was mended." in project.sent("user")[0]
    assert (project.sent("assistant"), len(images_sent(project))) == (["It is red."], 1)
    assert [todo.text for todo in nub.agent.state().todos] == ["add a test"]
    assert "A side branch." in await nub.ask("/tree")
    await nub.ask("/undo")
    assert (project.read("calc.py"), nub.notices) == ("def add(a, b):\n    return a - b\n", "")
    assert not (project / ".nub/journal/journal.sqlite").exists()  # it has been taken over
    await nub.ask("/redo")
    assert project.read("calc.py") == "def add(a, b):\n    return a + b\n"


async def test_a_configuration_and_approvals(nub, project):
    project.write(project.home / ".config/nub/config.toml", (STORED / "config.toml").read_bytes())
    project.write(Project.at(project.root).approvals, (STORED / "approvals.json").read_bytes())
    shown = await nub.ask("/permissions")
    assert all(fact in shown for fact in ("git push*", "**/secrets.txt", "the command `pytest *`"))
    assert "tools: read, glob, grep" in await nub.ask("/profile review")
