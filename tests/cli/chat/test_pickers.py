import pytest

from tests.support.endpoint import call

pytestmark = pytest.mark.real


def selects(chat, text):
    def selected():
        return next((row for row in chat.screen().split("\n") if row.startswith("▸")), "")

    chat.expect(lambda: text in selected(), f"{text!r} to be selected")


def test_tree_picks_a_node_to_go_on_from(chat, project):
    chat.send("/tree")
    chat.see("no messages yet")
    chat.ask("first", "reply one")
    chat.ask("second", "reply two")
    chat.send("/tree")
    selects(chat, "      └ n5 assistant: reply two  ← head")
    chat.press("Up", "Escape")
    chat.gone("← head")
    chat.send("/tree")
    selects(chat, "← head")
    chat.press("Up", "Up")
    selects(chat, "reply one")
    chat.press("Enter")
    chat.see("going on from n3")
    assert "reply two" not in chat.screen().rpartition("session ")[2]
    chat.ask("other", "reply three")
    assert project.sent("user") == ["first", "other"]
    chat.send("/tree")
    chat.see("├ n4 user: second")


def test_sessions_picks_one_to_switch_to_or_delete(start, project, endpoint):
    endpoint.script("about dogs", "about pears")
    project.nub("-p", "dogs")
    project.nub("-p", "pears")
    doomed = project.session_file
    chat = start()
    chat.send("/sessions")
    selects(chat, "pears")
    chat.press("d")
    chat.see('│ Delete the session "pears"')
    selects(chat, "Cancel")
    chat.press("Enter")
    chat.see("nothing was deleted")
    assert doomed.exists()

    chat.send("/sessions")
    selects(chat, "pears")
    chat.press("Delete")
    chat.see("y: Delete")
    chat.press("y")
    chat.see("deleted session")
    assert not doomed.exists()

    chat.send("/sessions")
    selects(chat, "dogs")
    chat.send("dog")
    chat.see("> dogs\n\nabout dogs")
    chat.ask("more", "more about dogs")
    assert project.sent("user") == ["dogs", "more"]


def test_a_confirmation_is_answered_with_keys(start, project):
    project.permit('bash = "auto"')
    project.git("init", "-q")
    chat = start()
    chat.ask("go", call("bash", command="touch a.py"), "written")
    chat.send("/undo")
    selects(chat, "Cancel")
    assert "a.py" in chat.screen().rpartition("╭")[2]
    chat.press("Down", "Enter")
    chat.expect(lambda: not (project / "a.py").exists(), "the file to be gone")


def test_model_picks_from_a_list_that_typing_narrows(chat, endpoint):
    names = ["scripted", *(f"other-{number}" for number in range(200))]
    endpoint.pages["/v1/models"] = {"data": [{"id": name} for name in names]}
    chat.send("/model")
    selects(chat, "test/scripted  ← current")
    chat.type("r-17")
    selects(chat, "other-17")
    chat.press("Down")
    selects(chat, "other-170")
    chat.press("Enter")
    chat.see("test/other-170 · tokens")
    chat.ask("hi", "hello")
    assert endpoint.requests[-1]["model"] == "other-170"


async def test_a_session_passes_between_the_chat_and_an_editor(start, project, open_editor):
    editor = await open_editor()
    await editor.ask("begun in the editor", "editor one")
    chat = start("nub", "resume", ready="> begun in the editor\n\neditor one")
    chat.ask("on in the chat", "chat one")
    await editor.ask("back in the editor", "editor two")
    assert project.sent("user")[1] == "on in the chat"
    chat.ask("and the chat", "chat two")
    assert "editor two\n\n> and the chat\n\nchat two" in chat.screen()

    chat.send("/new")
    chat.see("started a new session")
    chat.ask("begun in the chat", "chat three")
    await editor.ask("on in the editor", "editor three", sessionId=project.session_file.stem)
    assert project.sent("user") == ["begun in the chat", "on in the editor"]
