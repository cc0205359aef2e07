"""Nothing that the user wrote, attached or read is lost."""

import os
import re
import signal
import threading

from playwright.sync_api import expect

from tests.editors.vscode.rig import MARKS
from tests.editors.vscode.window import LOADING_MS, Window
from tests.support.endpoint import Failure, Reply, call
from tests.support.images import images_sent

pytestmark = MARKS

WORDS = "".join(f"word{number}\n" for number in range(1, 21))


def hold_a_turn(code, text="Half an answer"):
    code.project.endpoint.script(Reply(text, gate=threading.Event()))
    code.send("start")
    code.shows(text)


def attach_lines(code, name):
    code.project.write(name, WORDS)
    code.open(name)
    code.select_lines(10, 3)
    code.keys.press("Control+Alt+l")
    expect(code.button(f"Remove {name}:10-12")).to_be_visible()


def test_attached_lines_stay_the_same_while_the_user_types_above_them(code, project):
    attach_lines(code, "moving.txt")
    code.open("moving.txt")
    code.keys.press("Control+Home")
    code.keys.type("new\n" * 5)
    code.ask()
    assert re.findall(r"word\d+", project.sent("user")[-1]) == ["word10", "word11", "word12"]


def test_the_queue_the_draft_and_their_attachments_survive_reloads(code, project):
    project.configure(caps="images = true")
    hold_a_turn(code)
    attach_lines(code, "queued.txt")
    code.paste_image(12)
    code.send("was queued", "Alt+Enter")
    expect(code.status).to_contain_text("queued: 1")
    code.paste_image(20)
    code.input.fill("a draft")
    code.until_kept("a draft")
    code.hide_chat()
    code.reload()
    code.reload()

    code.show_chat()
    expect(code.input).to_have_value("a draft\n\nwas queued")
    code.shows("Half an answer")
    code.shows("interrupted")
    expect(code.button("test/scripted")).to_be_visible()
    project.endpoint.script("Got them.")
    code.input.press("Enter")
    code.shows("Got them.")
    assert [image.width for image in images_sent(project)] == [20, 12]
    assert "word11" in str(project.sent("user")[-1])


def test_half_an_answer_to_a_question_survives_a_reload(code, endpoint):
    endpoint.script(call("question", question="Which?"))
    code.send("go")
    code.card.get_by_label("Your own answer").fill("half an answer")
    code.until_kept("half an answer")
    code.reload()
    expect(code.input).to_have_value("half an answer")


def test_a_second_tab_leaves_the_queue_and_the_draft_to_the_first(code, project):
    hold_a_turn(code)
    code.send("was queued", "Alt+Enter")
    expect(code.status).to_contain_text("queued: 1")
    code.input.fill("a draft")
    with code.page.context.new_page() as page:
        other = Window(page, code.server, project)
        page.goto(code.page.url, timeout=LOADING_MS)
        expect(other.status).to_contain_text("idle", timeout=LOADING_MS)
        other.show_chat()
        expect(other.button("test/scripted").or_(other.button("Default model"))).to_be_enabled()
        expect(other.input).to_have_value("")
        page.goto("about:blank")  # which, unlike closing the page, ends its extension host
    expect(code.status).to_contain_text("queued: 1")
    code.language_server()


def test_a_session_that_was_left_still_sends_or_hands_back_its_queue(code, endpoint):
    gate = threading.Event()
    endpoint.script(Reply("Held.", gate=gate), Failure(400, {"error": {"message": "no"}}))
    code.send("start")
    code.shows("Held.")
    for text in ("gets stored", "comes back"):
        code.send(text, "Alt+Enter")
    expect(code.status).to_contain_text("queued: 2")
    code.run("nub: New Session")
    expect(code.log).not_to_contain_text("Held.")
    gate.set()
    expect(code.input).to_have_value("comes back")
    assert "gets stored" not in code.server.kept_drafts()


def test_an_unknown_command_comes_back_and_an_image_needs_no_words(code, project):
    project.configure(caps="images = true")
    code.send("/nosuch fails with a 500")
    code.shows("unknown command /nosuch")
    expect(code.input).to_have_value("/nosuch fails with a 500")
    code.input.fill("")
    code.paste_image(12)
    project.endpoint.script("A red one.")
    code.button("Send").dblclick()
    code.shows("A red one.")
    assert [image.width for image in images_sent(project)] == [12]


def test_a_message_to_a_frozen_server_stays_in_sight_and_comes_back(code, project):
    process = code.language_server()
    os.kill(process, signal.SIGSTOP)
    code.send("my words")
    code.shows("my words")
    expect(code.status).to_contain_text("sending")
    code.button("Restart the server").click()
    expect(code.input).to_have_value("my words")
    code.ask()
    code.until(lambda: process not in code.server.language_servers(project.root), "its end")
