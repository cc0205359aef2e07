"""Against the library's own server, in memory."""

import json

import pytest

from nub_lsp.tools.mcp.connection import McpConnection
from tests.mcp_servers.notes import notes_server
from tests.support.endpoint import call


@pytest.fixture(autouse=True)
def in_memory(project, monkeypatch):
    project.configure('[[mcp]]\nname = "notes"\ncommand = "notes"', caps="images = true")
    monkeypatch.setattr(McpConnection, "transport", lambda link: notes_server())


async def test_a_call_with_its_progress_and_the_servers_advice(nub, project):
    assert (await nub.tool("mcp__notes__add", a=2, b=3)).text == "5"
    assert [event.text for event in nub.all("toolOutput")] == ["carrying\n"]
    assert "Add before you echo." in project.sent("system")[0]
    assert (await nub.tool("mcp__notes__add", a="two")).is_error


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("a.py", "<a.py> for <bugs>"),
        ("a.py what's slow, x=1", "<a.py> for <what's slow, x=1>"),
        ('"my file.py" style', "<my file.py> for <style>"),
        ('focus="the tests" a.py', "<a.py> for <the tests>"),
    ],
)
async def test_a_prompt_is_a_slash_command(nub, project, typed, expected):
    await nub.ask(f"/notes:review {typed}", "ok")
    assert f"Review {expected}." in project.sent("user")[0]


async def test_a_wrong_prompt_or_command_sends_nothing(nub, endpoint):
    assert "usage: /notes:review PATH [FOCUS]" in (await nub.attempt("/notes:review")).error
    assert "the nearest is /notes:review" in (await nub.attempt("/notes:revue")).error
    assert "usage: /mcp" in (await nub.attempt("/mcp login")).error
    assert 'the nearest is "notes"' in (await nub.attempt("/mcp login note")).error
    assert "no login" in (await nub.attempt("/mcp login notes")).error
    assert endpoint.requests == []


async def test_help_the_listing_and_completion_know_them(nub):
    assert "Review a file." in await nub.ask("/help")
    listing = await nub.ask("/mcp")
    for item in ("mcp__notes__add", "/notes:review PATH", "@notes:note://by-day/{day}"):
        assert item in listing
    (prompt,) = await nub.session.complete("/notes:r")
    assert (prompt.text, prompt.detail) == ("/notes:review", "Review a file.")
    (resource,) = await nub.session.complete("see @tod")
    assert (resource.text, resource.detail) == ("@notes:note://today", "The day's note")


async def test_resources_are_attached_by_mention(nub, project):
    project.write("notes", "a file\nwith the server's name\n")
    text = "see @notes:note://today, (@notes:note://by-day/friday) @notes:note://none @notes:2"
    await nub.ask(text, "ok")
    (sent,) = project.sent("user")
    for part in (text, "buy milk", "the note of friday", "with the server's name"):
        assert part in sent
    assert "a file" not in sent
    assert "note://none was not attached" in nub.notices


async def test_a_model_cannot_read_a_resource_by_naming_it_to_a_subagent(nub, project):
    task = call("task", description="Look", prompt="see @notes:note://today", agent="explore")
    await nub.ask("go", task, "Seen.", "ok")
    assert "buy milk" not in "".join(project.sent("user", 1))
    assert not nub.notices


@pytest.mark.parametrize("text", ["/notes:look", "see @notes:note://photo"])
async def test_their_images_reach_the_model(nub, project, text):
    await nub.ask(text, "ok")
    assert "data:image/png;base64," in json.dumps(project.sent("user"))
