"""A provider that fails or hangs, and a check that fails."""

import re
import threading

from playwright.sync_api import expect

from tests.editors.vscode.rig import MARKS
from tests.support.chat import streamed
from tests.support.endpoint import Failure, call
from tests.support.images import images_sent

pytestmark = MARKS


def test_a_refused_key_offers_a_retry_which_sends_the_message_once(code, project, endpoint):
    project.configure(caps="images = true")
    endpoint.script(Failure(401, {"error": {"message": "wrong key"}}), "Second time.")
    code.paste_image(12)
    code.send("my words")
    expect(code.button("Set API key")).to_be_visible()
    code.reload()
    code.shows("wrong key")
    code.button("Retry").dblclick()
    code.shows("Second time.")
    code.until_idle()
    expect(code.button("Retry")).to_be_hidden()
    expect(code.log.get_by_role("article")).to_have_text(["my wordsimage", "Second time."])
    expect(code.toasts).to_have_count(0)
    assert (len(project.sent("user")), len(images_sent(project))) == (1, 1)


def test_a_provider_that_hangs_is_waited_for_with_the_time_shown(code, endpoint):
    gate = threading.Event()
    endpoint.script(streamed(gate, "Here."))
    code.send("go")
    waiting = re.compile(r"waiting for the model, \d+ s")
    code.shows(waiting)
    expect(code.status).to_contain_text(waiting)
    gate.set()
    code.shows("Here.")
    expect(code.log).not_to_contain_text(waiting)


def test_a_failed_check_shows_its_output(code, project, endpoint):
    project.configure('[[check]]\npaths = ["checked.txt"]\nrun = "echo $((6 * 7)); exit 1"')
    endpoint.script(call("write", path="checked.txt", content="x"), "All is well.", "It is.")
    code.send("go")
    expect(code.log.locator(".tool.failed").first).to_contain_text(re.compile("check.*42", re.S))
    code.until_idle()
