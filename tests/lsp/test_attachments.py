"""An attachment is the text as it was when it was attached."""

import base64
import io
import re
import threading

import pytest
from PIL import Image

from tests.support.editor import SILENCE
from tests.support.endpoint import Reply, call
from tests.support.images import images_sent
from tests.support.waiting import until

TEXT = "".join(f"word{number}\n" for number in range(1, 21))
SELECTED = ["word10", "word11", "word12"]
RANGE = {"start": {"line": 9, "character": 0}, "end": {"line": 12, "character": 0}}
CHANGES = {
    "nothing": ("word20\n", "word20\nmore\n", "10\tword10"),
    "lines above": ("word1\n", "new\n" * 5 + "word1\n", "15\tword10"),
    "the lines themselves": ("word11\n", "other\n", "the file has changed"),
}


@pytest.fixture
async def editor(open_editor, project):
    project.write("a.txt", TEXT)
    return await open_editor(plugin={"chat": True})


def attached(project):
    return project.sent("user")[-1].partition("Attached a.txt")[2]


@pytest.mark.parametrize("way", ["range", "mention"])
@pytest.mark.parametrize("change", CHANGES)
async def test_queued_lines_stay_the_same_whatever_the_turn_before_does(
    editor, project, way, change
):
    old, new, sign = CHANGES[change]
    buffer = editor.open("a.txt")
    gate = threading.Event()
    edit = call("edit", path="a.txt", old_string=old, new_string=new)
    await editor.send("go", Reply("Wait.", [edit], gate=gate), "Edited.", "Explained.")
    message = {"text": "explain @a.txt:10-12"}
    if way == "range":
        message = {"text": "explain", "attachments": [{"uri": buffer.uri, "range": RANGE}]}
    await editor.request("nub/prompt", delivery="followUp", **message)
    gate.set()
    await until(lambda: len(editor.events("turnEnded")) == 2, "both turns")
    assert re.findall(r"word\d+", attached(project)) == SELECTED
    assert sign in attached(project)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("now", ["new\n" * 5 + TEXT, TEXT.replace("word10", "sword10"), None])
async def test_a_client_can_say_what_the_lines_were(editor, project, now, ending):
    path = project.write("a.txt", now or "")
    if now is None:
        path.unlink()
    lines = {"uri": path.as_uri(), "range": RANGE, "content": ending.join(SELECTED)}
    await editor.ask("explain", "Explained.", attachments=[lines])
    assert re.findall(r"\w*word\d+", attached(project)) == SELECTED


async def test_attached_lines_of_a_denied_file_are_refused(editor, project):
    project.permit('deny_paths = ["a.txt"]')
    lines = {"uri": (project / "a.txt").as_uri(), "range": RANGE, "content": "word10"}
    await editor.ask("explain", "Explained.", attachments=[lines])
    assert "was not attached" in project.sent("user")[-1]
    assert "word10" not in project.sent("user")[-1]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("see @my notes.txt", ["my notes.txt"]),
        ("(@my notes.txt), please", ["my notes.txt"]),
        ("@my notes.txt:2 is wrong", ["my notes.txt, line 2"]),
        ("@a.txt and @my notes.txt.", ["a.txt", "my notes.txt"]),
        ("ask @my colleague", []),
    ],
)
async def test_a_name_with_spaces_needs_no_quotes(editor, project, text, names):
    project.write("my notes.txt", "one\ntwo\n")
    await editor.ask(text, "Seen.")
    assert (await editor.request("nub/transcript"))["items"][0]["attachments"] == names
    assert editor.events("notice") == []


@pytest.mark.parametrize("method", ["nub/prompt", "nub/answer"])
async def test_an_answer_attaches_what_it_names(editor, project, method):
    project.write("my notes.txt", "NOTED\n")
    editor.answers.append(SILENCE)
    await editor.send("go", call("question", question="Which?"), "Seen.")
    prompt = (await editor.state_when("waiting"))["prompt"]
    answer = 'as in @"my notes.txt" and @gone.txt'
    params = {"text": answer, "answer": answer, "promptId": prompt["id"]}
    await editor.request(method, **params)
    await editor.ended()
    assert "NOTED" in project.sent("user")[-1]
    assert "@gone.txt was not attached" in editor.events("notice")[0]["text"]


async def test_an_image_needs_no_words(editor, project):
    project.configure(caps="images = true")
    Image.new("RGB", (12, 7)).save(png := io.BytesIO(), "PNG")
    image = {"mediaType": "image/png", "data": base64.b64encode(png.getvalue()).decode()}
    await editor.ask("", "Seen.", attachments=[{"image": image}])
    assert [each.size for each in images_sent(project)] == [(12, 7)]
