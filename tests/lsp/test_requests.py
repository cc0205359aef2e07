import json
import threading

import pytest

from tests.support.driver import SILENCE
from tests.support.endpoint import Reply, call
from tests.support.waiting import until
from tests.support.wire import Wire

TOUCH = call("bash", command="touch x")
CHAT = {"chat": True}


async def test_a_turn_runs_on_and_its_progress_can_be_cancelled(open_editor):
    editor = await open_editor(plugin=CHAT)
    session = await editor.send("go", Reply("half", gate=threading.Event()))
    await until(lambda: editor.events("text") and editor.heard("$/progress"), "text and progress")
    await editor.request("nub/prompt", text="later", delivery="followUp")
    state = await editor.request("nub/state")
    assert (state["summary"], state["model"]) == ("running, queued: 1", "test/scripted")
    assert state["queues"]["followUp"][0]["text"] == "later"

    begin = editor.heard("$/progress")[0]
    assert begin["value"]["cancellable"]
    editor.notify("window/workDoneProgress/cancel", token=begin["token"])
    end = await editor.ended()
    assert (end["reason"], end["returned"]) == ("cancelled", ["later"])
    await until(lambda: editor.heard("$/progress")[-1]["value"]["kind"] == "end", "its end")
    events = editor.heard("nub/event")
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert {event["sessionId"] for event in events} == {session["sessionId"]}
    assert await editor.request("nub/cancel") == {"returned": [], "returnedIds": []}


async def test_the_first_answer_wins_and_an_unanswered_request_blocks_nothing(open_editor, project):
    editor = await open_editor(plugin=CHAT)
    editor.answers = [SILENCE, "Allow"]
    await editor.send("go", TOUCH, call("bash", command="touch y"), "ok")
    prompt = (await editor.state_when("waiting"))["prompt"]
    with pytest.raises(Exception, match="one of: Deny, Allow, Always allow"):
        await editor.request("nub/answer", promptId=prompt["id"], answer="yes")
    answers = [{"promptId": prompt["id"], "answer": answer} for answer in ("Deny", "Allow")]
    assert [(await editor.execute("nub.answer", each))["accepted"] for each in answers] == [
        True,
        False,
    ]
    await editor.ended()
    assert ((project / "x").exists(), (project / "y").exists()) == (False, True)


async def test_without_message_requests_a_prompt_is_a_diagnostic(open_editor, project):
    editor = await open_editor("helix")
    elsewhere, here = editor.open("a", "a\n"), editor.open("b", "b\n")
    await editor.send("go", TOUCH, "ok")
    (shown,) = await until(lambda: editor.diagnostics(here), "the diagnostic")
    assert "touch x" in shown["message"]
    assert next(iter(await editor.actions(elsewhere))) == "nub: Deny bash touch x"
    await editor.choose("nub: Deny", elsewhere)
    await editor.ended()
    assert (editor.diagnostics(here), (project / "x").exists()) == ([], False)


async def test_a_long_command_is_shown_whole_and_no_link_is_live(open_editor, project):
    editor = await open_editor()
    editor.answers = [SILENCE]
    command = f"echo '[ok](command:quit)' {'x' * 2000}; touch end"
    await editor.send("go", call("bash", command=command))
    (asked,) = await until(lambda: editor.heard("window/showMessageRequest"), "the prompt")
    assert "](command:" not in asked["message"]
    (shown,) = project.root.glob(".nub/output/prompt-*")
    assert command in shown.read_text()
    assert editor.heard("window/showDocument")[0]["uri"] == shown.as_uri()


async def test_a_selection_is_named_and_its_actions_attach_it(open_editor, project, endpoint):
    editor = await open_editor(plugin=CHAT)
    buffer = editor.open("f.py", "a\nb\nc\nd\n")
    assert "nub: Explain" not in await editor.actions(buffer)
    assert await editor.actions(buffer, buffer.range_of("b"), only=["source.fixAll"]) == {}
    offered = await editor.actions(buffer, buffer.range_of("b\nc\n"))
    assert {"nub: Explain", "nub: Fix bugs", "nub: Document", "nub: Write tests"} <= set(offered)
    await editor.ask("what is this?", "ok")
    assert project.sent("user") == [
        "what is this?\n\nThe user is in f.py, with lines 2-3 selected."
    ]
    endpoint.script("ok")
    await editor.choose("nub: Explain", buffer, buffer.range_of("b\nc\n"))
    await until(lambda: len(editor.events("turnEnded")) == 2, "the end")
    assert "2\tb\n3\tc\n[" in project.sent("user")[-1]


async def test_a_bad_configuration_is_a_message_and_is_reread(open_editor, project):
    project.write(".nub/config.toml", 'modle = "x"')
    editor = await open_editor()
    await editor.send("go", "ok")
    await editor.ended()
    (shown,) = editor.heard("window/showMessage")
    assert (shown["type"], "nearest valid key is `model`" in shown["message"]) == (1, True)
    project.write(".nub/config.toml", 'model = "x"')
    await editor.ask("go")
    assert project.endpoint.requests[-1]["model"] == "x"


async def test_editor_settings_are_a_layer_that_needs_trust(open_editor, project):
    editor = await open_editor(initializationOptions={"model": "first"})
    await editor.ask("go", "ok")
    editor.settings = {"model": "second", "permissions": {"bash": "auto"}}
    editor.notify("workspace/didChangeConfiguration", settings=None)
    assert "refused" in await editor.ask("go", TOUCH, "ok")
    assert [each["model"] for each in project.endpoint.requests[:2]] == ["first", "second"]
    assert "Trust" in editor.heard("window/showMessageRequest")[0]["message"]


async def test_a_project_can_have_several_folders(open_editor, project, tmp_path):
    second = project.write(
        tmp_path / "second/.nub/config.toml", '[permissions]\ndeny_paths = ["s"]'
    )
    folder = {"uri": second.parents[1].as_uri(), "name": "second"}
    editor = await open_editor()
    write = call("write", path="../second/f", content="x")
    assert "outside" in await editor.ask("go", write, "ok")
    editor.notify("workspace/didChangeWorkspaceFolders", event={"added": [folder], "removed": []})
    assert "created" in await editor.ask("go", write, "ok")
    assert "denied" in await editor.ask("go", call("read", path="../second/s"), "ok")


async def test_an_editor_can_have_no_folder(open_editor, project):
    editor = await open_editor(rootUri=None)
    buffer = editor.open("f", "a\n")
    editor.answers = ["Allow"]
    await editor.ask("go", call("edit", path="f", old_string="a", new_string="b"), "ok")
    assert (buffer.text, editor.answers) == ("b\n", [])
    assert not (project / ".nub").exists()
    assert list(project.home.glob(".local/state/nub/sessions/*.jsonl"))


async def test_sessions_history_and_completion(open_editor, project, endpoint):
    endpoint.script("one")
    project.nub("-p", "from the terminal")
    project.write("src/my file.py", "")
    editor = await open_editor(plugin=CHAT)
    (stored,) = (await editor.request("nub/sessions"))["sessions"]
    await editor.ask("from the editor", "two", sessionId=stored["id"])
    page = await editor.request("nub/history", limit=3)
    assert [each["message"]["text"] for each in page["entries"]] == [
        "one",
        "from the editor",
        "two",
    ]
    earlier = await editor.request("nub/history", before=page["entries"][0]["node"])
    assert (page["more"], earlier["more"], len(earlier["entries"])) == (True, False, 1)
    assert [row["head"] for row in (await editor.request("nub/tree"))["rows"]][-2:] == [False, True]

    endpoint.script("three")
    project.nub("resume", "-p", "while the editor is idle")
    await editor.ask("back", "four")
    assert project.sent("assistant") == ["one", "two", "three"]
    for typed, first in (("/compa", "/compact"), ("see @my", '@"src/my file.py"')):
        assert (await editor.request("nub/complete", text=typed))["items"][0]["text"] == first
    assert json.loads(project.nub("sessions", "--json").stdout)[0]["nodes"] == 9


def test_a_page_of_the_transcript_holds_every_item_that_was_announced_before_it(project):
    project.endpoint.script("Hello.")
    wire = Wire(project)
    wire.initialize(capabilities={"experimental": {"nub": {"transcript": True}}})
    wire.request("nub/state", {})
    wire.write(
        {"id": "page", "method": "nub/transcript"},
        {"id": "prompt", "method": "nub/prompt", "params": {"text": "hi"}},
    )
    announced = set()
    while (message := wire.read(lambda _: True)).get("id") != "page":
        if message.get("method") == "nub/event" and message["params"]["type"] == "item":
            announced.add(message["params"]["item"]["id"])
    assert announced <= {item["id"] for item in message["result"]["items"]}


async def test_a_plugin_is_told_when_it_may_forget_each_message(open_editor):
    def settled():
        return [event["submissionId"] for event in editor.events("settled")]

    async def is_held(name, text, **params):
        return (await editor.request("nub/prompt", id=name, text=text, **params))["held"]

    editor = await open_editor(plugin={"chat": True, "transcript": True})
    editor.answers = [SILENCE]
    await editor.send("go", call("question", question="Why?"), "ok", "ok", id="first")
    await editor.state_when("waiting")
    assert await is_held("removed", "never mind", delivery="followUp")
    assert not await is_held("at-once", "/queue remove all")
    await until(lambda: settled() == ["first", "removed"], "the stored one and the removed one")

    assert await is_held("command", "/cost", delivery="followUp")
    assert await is_held("answer", "because")
    await until(lambda: settled()[2:] == ["answer", "command"], "the answer and the command")
    assert await editor.request("nub/dequeue", id="1") == {"returned": [], "returnedIds": []}


async def test_a_cancel_refuses_a_prompt_that_belongs_to_no_turn(open_editor, project):
    project.permit('bash = "auto"')
    editor = await open_editor(plugin=CHAT)
    await editor.ask("go", TOUCH, "ok")
    editor.answers = [SILENCE]
    await editor.request("nub/review", action="revert")
    await editor.state_when("waiting")
    await editor.request("nub/cancel")
    assert (await editor.request("nub/state"))["status"] == "idle"
    assert (project / "x").exists()
