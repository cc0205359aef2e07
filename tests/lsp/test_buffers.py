"""Buffers and the disk."""

import asyncio

import pytest

from tests.support.driver import SILENCE
from tests.support.editor import Habits
from tests.support.edits import EDITS
from tests.support.endpoint import call
from tests.support.waiting import until

SAVING = {"save": True}


def edit(old, new, path="f"):
    return call("edit", path=path, old_string=old, new_string=new)


def titles(editor):
    return [each["message"] for each in editor.heard("window/showMessageRequest")]


@pytest.mark.parametrize("name", ["vscode", "helix", "lsp-mode"])  # UTF-16, UTF-8 and UTF-32
@pytest.mark.parametrize("is_open", [True, False])
async def test_the_hard_edits_come_through_the_editor_exactly(open_editor, project, name, is_open):
    editor = await open_editor(name, plugin=SAVING)
    for case, (before, old, new, after) in EDITS.items():
        path = project.write(case, before)
        if is_open:
            editor.open(case)
        await editor.ask("go", edit(old, new, case), "ok")
        assert (case, path.read_bytes()) == (case, after)


async def test_an_edit_is_minimal_and_versioned_and_the_disk_is_left_alone(open_editor, project):
    editor = await open_editor()
    buffer = editor.open("f", "one\ntwo\nthree\n")
    buffer.insert(0, "unsaved ")
    await editor.ask("go", edit("two\nthree", "two\nthrice"), "ok")
    (change,) = editor.heard("workspace/applyEdit")[0]["edit"]["documentChanges"]
    assert change["textDocument"] == {"uri": buffer.uri, "version": 1}
    assert [each["newText"] for each in change["edits"]] == ["ic"]
    assert (buffer.text, project.read("f")) == ("unsaved one\ntwo\nthrice\n", "one\ntwo\nthree\n")


async def test_a_buffer_is_the_truth_under_any_name(open_editor, project):
    editor = await open_editor()
    project.write("real é#", "saved\n")
    (project / "link").symlink_to("real é#")
    editor.open("link").replace("saved", "typed")
    editor.open("never-saved").insert(0, "typed")
    assert await editor.ask("go", call("read", path="real é#"), "ok") == "1\ttyped"
    found = await editor.ask("go", call("grep", pattern="typed|saved"), "ok")
    assert found == "never-saved:1:typed\nreal é#:1:typed"


async def test_without_a_plugin_closed_and_new_files_go_to_the_disk(open_editor, project):
    editor = await open_editor()
    project.write("f", "a\n")
    await editor.ask("go", [edit("a", "b"), call("write", path="new", content="x")], "ok")
    assert (project.read("f"), project.read("new")) == ("b\n", "x")
    assert editor.heard("workspace/applyEdit") == []


async def test_a_plugin_saves_at_once_only_what_was_clean(open_editor, project):
    editor = await open_editor(plugin=SAVING)
    project.write("closed", "a\n")
    editor.open("dirty", "a\n").insert(0, "typed ")
    await editor.ask("go", [edit("a\n", "b\n", "closed"), edit("a\n", "b\n", "dirty")], "ok")
    assert len(editor.heard("workspace/applyEdit")) == 2
    assert (project.read("closed"), project.read("dirty")) == ("b\n", "a\n")


@pytest.mark.parametrize("stale_edit", ["refuse", "drop", "error", "apply"])
async def test_an_edit_that_races_with_typing_is_rebased(open_editor, stale_edit):
    editor = await open_editor(habits=Habits(delay=0.1, stale_edit=stale_edit))
    buffer = editor.open("f", "one\ntwo\n")
    typing = ["typed just now\n"]
    editor.before_edit = lambda: typing and buffer.insert(0, typing.pop())
    assert (await editor.ask("go", edit("two", "2"), "ok")).startswith("edited")
    assert buffer.text == "typed just now\none\n2\n"


async def test_applied_true_proves_nothing_and_late_damage_is_mended(open_editor):
    editor = await open_editor(habits=Habits(delay=600, stale_edit="apply"))
    buffer = editor.open("f", "one\ntwo\n")
    typing = ["mine\nAND MORE\n"]
    editor.before_edit = lambda: typing and buffer.insert(0, typing.pop())
    assert "did not confirm" in await editor.ask("go", edit("two", "2"), "ok")
    buffer.flush()
    await until(lambda: buffer.text == "mine\nAND MORE\none\ntwo\n", "the typing to be back")


async def test_an_edit_to_a_file_just_opened_and_typed_in_is_not_saved(open_editor, project):
    editor = await open_editor(plugin=SAVING)
    project.write("f", "one\ntwo\n")
    editor.before_edit = lambda: editor.open("f").insert(0, "mine\nAND MORE\n")
    assert "wrong place" in await editor.ask("go", edit("two", "2"), "ok")
    assert project.read("f") == "one\ntwo\n"
    assert "own undo" in editor.heard("window/showMessage")[0]["message"]


async def test_an_edit_waits_out_a_key_that_is_held_down(open_editor):
    editor = await open_editor()
    buffer = editor.open("f", "\nold\n")

    async def hold():
        for _ in range(80):
            buffer.insert(0, "x")
            await asyncio.sleep(0.01)

    holding = asyncio.create_task(hold())
    editor.before_edit = lambda: holding.done() or buffer.insert(0, "x")
    assert (await editor.ask("go", edit("old", "new"), "ok")).startswith("edited")
    assert buffer.text.lstrip("x") == "\nnew\n"


async def test_a_whole_write_keeps_what_was_typed_since_the_read(open_editor):
    editor = await open_editor()
    buffer = editor.open("f", "a\nb\n")
    await editor.ask("go", call("read", path="f"), "ok")
    buffer.insert(4, "mine\n")
    await editor.ask("go", call("write", path="f", content="x\nb\n"), "ok")
    assert buffer.text == "x\nb\nmine\n"


async def test_a_stale_buffer_is_read_from_disk_and_edited_once_reloaded(open_editor, project):
    editor = await open_editor()
    buffer = editor.open("f", "old\n")
    await editor.request("nub/state")
    project.write("f", "formatted\n")
    assert await editor.ask("go", call("read", path="f"), "ok") == "1\tformatted"
    editor.answers = [SILENCE]
    await editor.send("go", edit("formatted", "edited"), "ok")
    await until(lambda: "Reload f" in str(titles(editor)), "the request to reload")
    assert buffer.text == "old\n"
    buffer.reload()
    await editor.ended()
    assert buffer.text == "edited\n"


async def test_a_cancel_ends_the_wait_for_a_reload(open_editor, project):
    editor = await open_editor()
    editor.open("f", "old\n")
    await editor.request("nub/state")
    project.write("f", "formatted\n")
    editor.answers = [SILENCE]
    await editor.send("go", edit("formatted", "edited"))
    await editor.state_when("waiting")
    await editor.request("nub/cancel")
    assert (await editor.state_when("idle"))["prompt"] is None


async def test_undo_deletes_no_file_that_someone_else_wrote_behind_its_buffer(open_editor, project):
    editor = await open_editor()
    await editor.ask("go", call("write", path="f", content="a\n"), "ok")
    editor.open("f")
    await editor.ask("go", edit("a", "b"), "ok")
    project.write("f", "from elsewhere\n")
    await editor.send("/rewind n1 --files")
    assert "also changed on disk" in (await editor.ended())["error"]
    assert project.read("f") == "from elsewhere\n"


async def test_a_plugin_reloads_by_itself(open_editor, project):
    editor = await open_editor(plugin=SAVING)
    editor.open("f", "old\n")
    await editor.request("nub/state")
    project.write("f", "formatted\n")
    await editor.ask("go", edit("formatted", "edited"), "ok")
    assert (project.read("f"), titles(editor)) == ("edited\n", [])


async def test_when_buffer_and_disk_both_changed_nothing_does(open_editor, project):
    editor = await open_editor(plugin=SAVING)
    buffer = editor.open("f", "a\n")
    buffer.insert(0, "typed ")
    await editor.request("nub/state")
    project.write("f", "a\nadded\n")
    assert "also changed on disk" in await editor.ask("go", edit("a\n", "b\n"), "ok")
    assert (buffer.text, project.read("f")) == ("typed a\n", "a\nadded\n")


@pytest.mark.parametrize(("answer", "result"), [("Cancel", "not run"), ("Run anyway", "a\n")])
async def test_the_user_need_not_save(open_editor, answer, result):
    editor = await open_editor()
    editor.open("f", "a\n")
    editor.answers = [answer]
    assert (await editor.ask("go", edit("a", "b"), call("bash", command="cat f"), "ok")).startswith(
        result
    )
    actions = editor.heard("window/showMessageRequest")[0]["actions"]
    assert [each["title"] for each in actions] == ["Cancel", "Run anyway"]


@pytest.mark.parametrize("is_written_first", [True, False])
async def test_a_save_that_ends_after_the_next_change_does_not_cover_it(
    open_editor, project, is_written_first
):
    """Helix and VS Code save in the background."""
    editor = await open_editor("helix", habits=Habits())
    buffer = editor.open("f", "a\n")
    buffer.insert(0, "saved ")
    await editor.request("nub/state")
    if is_written_first:
        project.write("f", "saved a\n")
    await editor.ask("go", edit("a\n", "b\n"), "ok")
    buffer.insert(0, "typed\nlater\n")
    project.write("f", "saved a\n")
    editor.notify("textDocument/didSave", textDocument={"uri": buffer.uri})
    assert await editor.ask("go", call("grep", pattern="later"), "ok") == "f:2:later"
    project.permit('bash = "auto"')
    editor.answers = ["Cancel"]
    assert "chose not to save" in await editor.ask("go", call("bash", command="cat f"), "ok")


async def test_a_save_just_before_nubs_edit_does_not_cover_it(open_editor, project):
    project.permit('bash = "auto"')
    editor = await open_editor()
    editor.before_edit, editor.answers = editor.open("f", "a\n").save, ["Cancel"]
    result = await editor.ask("go", edit("a", "b"), call("bash", command="cat f"), "ok")
    assert "chose not to save" in result


async def test_a_file_that_changes_right_after_its_save_is_ahead_of_the_buffer(
    open_editor, project
):
    """As by a formatter that is quicker than the editor's word of the save."""
    editor = await open_editor(plugin=SAVING)
    buffer = editor.open("f", "a\n")
    buffer.insert(0, "mine\n")
    buffer.flush()
    await editor.request("nub/state")
    project.write("f", "mine\na\ntheirs\n")
    editor.notify("textDocument/didSave", textDocument={"uri": buffer.uri})
    await editor.ask("go", edit("a\n", "b\n"), "ok")
    assert project.read("f") == buffer.text == "mine\nb\ntheirs\n"


async def test_a_buffer_that_was_written_elsewhere_is_still_unsaved(open_editor, project):
    """Neovim announces `:w copy` as a save of the buffer's own file."""
    editor = await open_editor(plugin=SAVING)
    buffer = editor.open("f", "a\n")
    for _ in range(30):
        buffer.insert(0, "x")
        buffer.flush()
    editor.notify("textDocument/didSave", textDocument={"uri": buffer.uri})
    await editor.ask("go", edit("a\n", "b\n"), "ok")
    assert (buffer.text, project.read("f")) == ("x" * 30 + "b\n", "a\n")


@pytest.mark.parametrize(
    ("opened", "saved"),
    [
        ("cipher", b"other cipher"),
        ("plain", "plain §".encode("cp1252")),
        ("plain", "plain §".encode("iso-2022-jp")),
    ],
)
async def test_a_file_that_the_editor_writes_in_its_own_way_is_not_ahead(
    open_editor, project, opened, saved
):
    editor = await open_editor()
    document = {"uri": project.write("f", opened).as_uri(), "version": 0}
    editor.notify("textDocument/didOpen", textDocument={**document, "text": "plain"})
    changes = [{"text": "plain §"}]
    editor.notify("textDocument/didChange", textDocument=document, contentChanges=changes)
    await editor.request("nub/state")
    (project / "f").write_bytes(saved)
    editor.notify("textDocument/didSave", textDocument=document)
    assert "plain §" in await editor.ask("go", call("read", path="f"), "ok")


async def test_an_auto_save_is_waited_for(open_editor):
    editor = await open_editor(habits=Habits(auto_save=True))
    editor.open("f", "a\n")
    assert (await editor.ask("go", edit("a", "b"), call("bash", command="cat f"), "ok"))[0] == "b"


async def test_what_an_auto_save_wrote_during_a_command_is_not_undone(open_editor, project):
    project.permit('bash = "auto"')
    editor = await open_editor(plugin=SAVING)
    typed, formatted = editor.open("typed", "a\n"), editor.open("formatted", "a\n")
    command = "echo; until grep -q mine formatted; do sleep 0.01; done; echo theirs >> formatted"
    await editor.send("go", call("bash", command=command), "ok")
    await until(lambda: editor.events("toolOutput"), "the command to run")
    for buffer in (typed, formatted):
        buffer.insert(0, "mine\n")
        buffer.save()
    await editor.ended()
    editor.answers = ["Undo"]
    await editor.ask("/undo")
    assert "typed" not in titles(editor)[0]
    assert project.read("typed") == project.read("formatted") == formatted.text == "mine\na\n"


@pytest.mark.parametrize("afterwards", ["another session's command", "closing the file"])
async def test_a_save_during_a_command_stays_the_users(open_editor, project, endpoint, afterwards):
    project.permit('bash = "auto"')
    editor = await open_editor(plugin={"sessions": True, **SAVING})
    buffer = editor.open("f", "a\n")
    await editor.ask("hello", "ok")
    other = editor.events("turnEnded")[0]["sessionId"]
    await editor.ask("/new")
    command = "echo; until [ -e ~/go ]; do sleep 0.01; done"
    waiting = (await editor.send("go", call("bash", command=command)))["sessionId"]
    await until(lambda: editor.events("toolOutput"), "the command to run")
    buffer.insert(0, "mine\n")
    buffer.save()
    if afterwards == "closing the file":
        editor.notify("textDocument/didClose", textDocument={"uri": buffer.uri})
    else:
        await editor.ask("go", call("bash", command="true"), "ok", sessionId=other)
    endpoint.script("ok")
    project.write(project.home / "go", "")
    await until(lambda: editor.events("turnEnded")[-1]["sessionId"] == waiting, "its end")
    await editor.state_when("idle")
    await editor.ask("/diff", sessionId=waiting)
    assert editor.events("text")[-1]["text"] == "no changes\n"


@pytest.mark.parametrize(
    ("remark", "encoding"), [("这是一个配置文件", "gbk"), ("設定", "iso2022_jp")]
)
async def test_a_legacy_file_that_the_editor_took_for_latin_1_keeps_its_encoding(
    open_editor, project, remark, encoding
):
    before, after = (f"# {remark}\n{line}\n".encode(encoding) for line in ("n = 1", "新的"))
    editor = await open_editor(plugin=SAVING)
    buffer = editor.open("f", before)
    assert buffer.text == before.decode("latin-1")
    await editor.ask("go", edit("n = 1", "新的"), "ok")
    assert (buffer.text.encode("latin-1"), (project / "f").read_bytes()) == (after, after)


@pytest.mark.parametrize("typed", ["", "mine\n"], ids=["alone", "after a race"])
async def test_an_edit_of_many_places_lands_in_each(open_editor, typed):
    editor = await open_editor()
    text = "".join(f"old {number}\n{'x' * 4_000}\n" for number in range(60))
    buffer = editor.open("f", text)
    typing = [typed] if typed else []
    editor.before_edit = lambda: typing and buffer.insert(0, typing.pop())
    replace_all = call("edit", path="f", old_string="old", new_string="new", replace_all=True)
    await editor.ask("go", replace_all, "ok")
    assert buffer.text == typed + text.replace("old", "new")


@pytest.mark.parametrize(
    ("saved", "pasted"), [("a\nold\n", "b\r\r\n"), ("a\r\nold\n", "b\r\r\n"), ("a\rold\r", "b\n")]
)
async def test_an_edit_keeps_line_endings_that_only_the_buffer_has(open_editor, saved, pasted):
    editor = await open_editor("helix")
    buffer = editor.open("f", saved)
    buffer.insert(0, pasted)
    await editor.ask("go", edit("old", "new"), "ok")
    assert buffer.text == pasted + saved.replace("old", "new")
    await editor.ask("/undo")
    assert buffer.text == pasted + saved
