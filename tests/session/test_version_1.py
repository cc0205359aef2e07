"""What version 1 stored must open in every later nub. Never regenerate these files."""

import contextlib
import hashlib
import json
import sqlite3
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
    nub.session.switch(name)
    await nub.ask("hi", "ok")
    assert "add() was mended." in project.sent("user")[0]
    assert (project.sent("assistant"), len(images_sent(project))) == (["It is red."], 1)
    assert [todo.text for todo in nub.session.state().todos] == ["add a test"]
    tree = await nub.ask("/tree")
    assert "A side branch." in tree
    assert "edited calc.py" in tree
    await nub.ask("/undo")
    assert (project.read("calc.py"), nub.notices) == ("def add(a, b):\n    return a - b\n", "")
    assert not (project / ".nub/journal/journal.sqlite").exists()  # it has been taken over
    await nub.ask("/redo")
    assert project.read("calc.py") == "def add(a, b):\n    return a + b\n"


async def test_a_move_that_version_1_recorded_by_half_costs_no_text(start_agent, project):
    """Of `mv old new; ln -s new old`, it noted only that `new` had come."""
    name = json.loads(SESSION.partition(b"\n")[0])["id"]
    project.write(f".nub/sessions/{name}.jsonl", SESSION)
    path = project.write(".nub/journal/journal.sqlite", (STORED / "journal.sqlite").read_bytes())
    text = project.write("new", "the only copy\n").read_bytes()
    (project / "old").symlink_to("new")
    digest = hashlib.sha256(text).hexdigest()
    with contextlib.closing(sqlite3.connect(path)) as journal, journal:
        journal.execute("INSERT INTO blobs VALUES (?, ?)", (digest, text))
        journal.execute(
            "UPDATE changes SET path = ?, before = NULL, after = ?, source = 'command'",
            (b"new", digest),
        )
    nub = start_agent(yes=True)
    nub.session.switch(name)
    assert "kept in .nub/rescued" in await nub.ask("/undo")
    assert [copy.read_bytes() for copy in project.root.glob(".nub/rescued/*/new")] == [text]


async def test_a_configuration_and_approvals(nub, project):
    project.write(project.home / ".config/nub/config.toml", (STORED / "config.toml").read_bytes())
    project.write(Project.at(project.root).approvals, (STORED / "approvals.json").read_bytes())
    shown = await nub.ask("/permissions")
    assert all(fact in shown for fact in ("git push*", "**/secrets.txt", "the command `pytest *`"))
    assert "tools: read, glob, grep" in await nub.ask("/profile review")
