"""Review by hunk, instructions in comments, other servers' diagnostics and `/review`."""

import threading

import pytest

from tests.support.driver import SILENCE
from tests.support.endpoint import Failure, Reply, call
from tests.support.waiting import until

LINES = "".join(f"line {number}\n" for number in range(10))


def edit(old, new, path="f.py"):
    return call("edit", path=path, old_string=old, new_string=new)


def marked_lines(editor, buffer):
    return [
        (each["range"]["start"]["line"], each["message"]) for each in editor.diagnostics(buffer)
    ]


@pytest.fixture
async def edited(open_editor):
    editor = await open_editor("helix")
    buffer = editor.open("f.py", LINES)
    await editor.ask("go", [edit("line 2\n", "two\n"), edit("line 7\n", "")], "ok")
    return editor, buffer


async def test_hunks_are_marked_and_follow_typing(edited):
    editor, buffer = edited
    document = {"uri": buffer.uri}
    assert {each["severity"] for each in editor.diagnostics(buffer)} == {4}
    buffer.insert(0, "new\nlines\n")
    moved = [(4, "nub changed 1 line"), (9, "nub removed 1 line here")]
    await until(lambda: marked_lines(editor, buffer) == moved, "the marks to move")

    lenses = await editor.request("textDocument/codeLens", textDocument=document)
    assert [(each["range"]["start"]["line"], each["command"]["title"]) for each in lenses] == [
        *((4, "nub: Keep"), (4, "nub: Revert"), (9, "nub: Keep"), (9, "nub: Revert"))
    ]
    position = {"line": 4, "character": 1}
    hover = await editor.request("textDocument/hover", textDocument=document, position=position)
    assert "```\nline 2\n```" in hover["contents"]["value"]
    assert (await editor.request("nub/original", **document))["text"] == "new\nlines\n" + LINES


async def test_one_hunk_is_kept_and_one_reverted_and_the_model_hears(edited, project):
    editor, buffer = edited
    buffer.replace("line 0", "mine")
    await editor.choose("nub: Keep this hunk", buffer, buffer.range_of("two"))
    await editor.choose("nub: Revert this file", buffer)
    await until(lambda: editor.diagnostics(buffer) == [], "no marks")
    assert buffer.text == LINES.replace("line 0", "mine").replace("line 2", "two")
    await editor.ask("next", "ok")
    assert "reverted a change of yours in f.py" in project.sent("user")[-2]
    assert "-line 0\n+mine" in project.sent("user")[-2]


async def test_a_new_session_hears_nothing_of_an_earlier_revert(edited, project):
    editor, buffer = edited
    await editor.choose("nub: Revert this file", buffer)
    await until(lambda: editor.diagnostics(buffer) == [], "no marks")
    await editor.ask("/new")
    await editor.ask("next", "ok")
    assert "reverted" not in str(project.sent("user"))


async def test_a_hunk_that_the_user_typed_in_is_not_reverted(edited):
    editor, buffer = edited
    buffer.replace("two", "two and mine")
    await editor.choose("nub: Revert everything", buffer)
    await until(lambda: "you have typed in it" in str(editor.received), "the reason")
    assert buffer.text == LINES.replace("line 2", "two and mine")


async def test_an_undo_in_the_editor_clears_its_mark(edited):
    editor, buffer = edited
    buffer.replace("line 8", "line 7\nline 8")
    await until(lambda: len(editor.diagnostics(buffer)) == 1, "one mark less")
    buffer.replace("two", "line 2")
    await until(lambda: editor.diagnostics(buffer) == [], "no marks")


async def test_edits_of_one_place_are_one_hunk_and_a_new_file_reverts_to_none(open_editor, project):
    editor = await open_editor()
    project.write("f.py", LINES)
    steps = [edit("line 2", "a"), edit("a\nline 3", "b"), call("write", path="new", content="x")]
    await editor.ask("go", steps, "ok")
    changed, _ = (await editor.request("nub/state"))["changes"]
    assert [(each["line"], each["count"], each["old"]) for each in changed["hunks"]] == [
        (2, 1, "line 2\nline 3\n")
    ]
    await editor.request("nub/review", action="revert")
    await until(lambda: not editor.events("changes")[-1]["files"], "no changes")
    assert (project.read("f.py"), (project / "new").exists()) == (LINES, False)


async def test_an_edit_that_asks_is_shown_whole_before_anything_changes(open_editor, project):
    project.permit('edit = "ask"')
    editor = await open_editor()
    buffer = editor.open("f.py", LINES)
    editor.answers = [SILENCE]
    await editor.send("go", edit("line 2", "two"), "ok")
    await until(lambda: editor.heard("window/showMessageRequest"), "the prompt")
    (shown,) = project.root.glob(".nub/output/*.diff")
    assert editor.heard("window/showDocument")[0]["uri"] == shown.as_uri()
    assert "-line 2\n+two" in shown.read_text()
    assert buffer.text == LINES
    await editor.choose("nub: Allow", buffer)
    await editor.ended()
    assert "two" in buffer.text


async def test_a_comment_is_an_instruction_once_it_is_picked(open_editor, project, endpoint):
    editor = await open_editor()
    buffer = editor.open("f.py", "def first(items):\n    return items[0]\n")
    buffer.replace("    return", "    # nub: handle the empty list\n    return")
    (lens,) = await editor.request("textDocument/codeLens", textDocument={"uri": buffer.uri})
    assert (lens["range"]["start"]["line"], lens["command"]["title"]) == (1, "nub: Do this")
    assert endpoint.requests == []

    endpoint.script(edit("nothing like it", "x"), "I could not", edit("[0]", "[:1]"), "ok")
    for turns, remains in ((1, True), (2, False)):
        await editor.request("nub/state")
        await editor.choose("nub: Do this", buffer, buffer.range_of("empty"))
        await until(lambda: len(editor.events("turnEnded")) == turns, "the end")  # noqa: B023
        assert ("nub:" in buffer.text) == remains
    assert project.sent("user")[0].startswith("handle the empty list\n")
    assert buffer.text == "def first(items):\n    return items[:1]\n"


def problem(buffer, text, message, severity=1):
    return {"range": buffer.range_of(text), "message": message, "severity": severity, "source": "x"}


async def test_fix_this_passes_any_diagnostic_along(open_editor, project, endpoint):
    editor = await open_editor(plugin={})
    buffer = editor.open("f.py", LINES)
    endpoint.script("ok")
    await editor.choose("nub: Fix this", buffer, diagnostics=[problem(buffer, "line 3", "boom")])
    await until(lambda: editor.events("turnEnded"), "the end")
    assert "line 4: boom (x)" in project.sent("user")[0]
    assert "4\tline 3" in project.sent("user")[0]


async def test_only_errors_that_an_edit_caused_are_added_to_its_result(open_editor):
    editor = await open_editor(plugin={"diagnostics": True})
    buffer = editor.open("f.py", LINES)

    def diagnostics():
        found = [problem(buffer, "line 9", "old")]
        if "typo" in buffer.text:
            found += [problem(buffer, "typo", "undefined"), problem(buffer, "typo", "ugly", 2)]
        return [{"uri": buffer.uri, "version": buffer.version, "diagnostics": found}]

    editor.foreign_diagnostics = diagnostics
    result = await editor.ask("go", edit("line 2", "x\ntypo"), "ok")
    assert result.endswith("The editor reports new errors:\nf.py:4: error: undefined (x)")
    listed = await editor.ask("go", call("diagnostics", path="f.py"), "ok")
    assert [line.split(": ")[1] for line in listed.splitlines()] == ["error", "error", "warning"]
    editor.open("other.py", "")
    assert (await editor.ask("go", call("diagnostics", path="other.py"), "ok")).startswith(
        "unknown"
    )


async def test_findings_are_diagnostics_that_follow_typing(open_editor, project, endpoint):
    project.write("f.py", LINES)
    project.write(".env", "a")
    project.git("init", "-q")
    project.git("add", ".")
    project.git("commit", "-qm", "start")
    project.write(".env", "hunter2")
    editor = await open_editor(plugin={})
    buffer = editor.open("f.py")
    buffer.replace("line 5", "unsaved")
    answer = "f.py:6: first\n- `f.py:8`: second\nnowhere.py:1: x\nThat is all: 2 findings"
    endpoint.script(edit("line 1", "sneaked in"), answer, edit("line 0", "mended"), "ok")

    await editor.choose("nub: Review uncommitted changes", buffer)
    await until(lambda: editor.events("turnEnded"), "the end")
    assert "6\t+unsaved" in project.sent("user")[0]
    assert "hunter2" not in str(endpoint.requests)
    assert "may only read" in project.sent("tool")[0]
    buffer.insert(0, "\n")
    await until(lambda: marked_lines(editor, buffer) == [(6, "first"), (8, "second")], "both")

    await editor.choose("nub: Dismiss this finding", buffer, buffer.range_of("unsaved"))
    await editor.choose("nub: Fix this finding", buffer, buffer.range_of("line 7"))
    await until(lambda: len(editor.events("turnEnded")) == 2, "the end")
    assert project.sent("user")[-1].startswith("Fix this finding at line 9: second")
    assert marked_lines(editor, buffer) == [(1, "nub changed 1 line")]


async def test_a_finding_stays_until_its_fix_has_changed_something(open_editor, endpoint):
    editor = await open_editor(plugin={})
    buffer = editor.open("f.py", LINES)
    await editor.ask("/review @f.py", "f.py:1: wrong")
    endpoint.script(edit("line 0", "half"), Failure(400, {"error": {"message": "no"}}))
    for _ in range(2):  # a double click
        await editor.choose("nub: Fix this finding", buffer)
    await editor.state_when("idle")
    assert [end["reason"] for end in editor.events("turnEnded")] == ["done", "error"]
    assert (0, "wrong") in marked_lines(editor, buffer)


async def test_a_double_click_on_a_comment_is_one_task(open_editor, endpoint):
    editor = await open_editor(plugin={})
    buffer = editor.open("f.py", "# nub: explain\n")
    endpoint.script(Reply("ok", gate=(gate := threading.Event())))
    for _ in range(2):
        await editor.choose("nub: Do this", buffer)
    gate.set()
    await editor.state_when("idle")
    assert len(editor.events("turnStarted")) == 1


async def test_all_comments_are_one_task_and_go_when_it_is_done(open_editor, project, endpoint):
    project.write("closed.js", "a(); // nub: rename\nb(); // nub: rename\n")
    project.write(".env", "# nub: secret\n")
    editor = await open_editor(plugin={})
    buffer = editor.open("f.py", LINES)
    buffer.replace("line 3", "# nub: unsaved\nline 3")
    endpoint.script(edit("line 3", "three"), "ok")
    await editor.choose("nub: Send all comments", buffer)
    await until(lambda: editor.events("turnEnded"), "the end")
    assert "closed.js:1: rename\nclosed.js:2: rename\nf.py:4: unsaved\n" in project.sent("user")[0]
    assert "secret" not in str(endpoint.requests)
    assert project.read("closed.js") == "a();\nb();\n"
    assert buffer.text == LINES.replace("line 3", "three")
    await editor.ask("/comments")
    assert "no `nub:` comments" in editor.events("text")[-1]["text"]


async def test_the_tree_names_calls_and_a_deletion_names_the_session(nub):
    await nub.ask("make it", call("write", path="f.py", content="x"), "ok")
    assert "tool: write f.py\n" in await nub.ask("/tree")
    await nub.ask(f"/sessions delete {nub.session.id}")
    assert nub.person.asked[-1].title == 'Delete the session "make it" for good?'
