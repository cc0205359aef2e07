"""Undo and redo agree with what the user has kept, reverted and typed."""

import threading

import pytest

from tests.support.endpoint import Reply, call
from tests.support.review import SAVING, bash, edit, last_prompt, listed, revert, run
from tests.support.waiting import until

LINES = "".join(f"line {number}\n" for number in range(14))


@pytest.fixture
async def editor(open_editor, project):
    project.permit('bash = "auto"')
    for name in ("f.py", "g.py", "h.py"):
        project.write(name, LINES)
    return await open_editor("lsp-mode", plugin=SAVING)


async def hunks(editor):
    return [hunk for file in (await listed(editor)).values() for hunk in file["hunks"]]


@pytest.mark.parametrize("command", ["mv f.py kept.py", "rm f.py"])
async def test_a_file_with_unsaved_typing_comes_back(editor, project, command):
    buffer = editor.open("f.py")
    buffer.insert(0, "mine\n")
    await editor.ask("go", bash(command), "ok")
    await run(editor, "/undo", choose=("Undo",))
    assert (project.read("f.py"), buffer.text) == (LINES, "mine\n" + LINES)
    assert not (project / "kept.py").exists()


@pytest.mark.parametrize(
    ("choice", "left"),
    [
        ("Cancel", ["one and mine", "nine", "one", "one"]),
        ("Undo the rest", ["one and mine"]),
        ("Undo everything", []),
    ],
)
async def test_the_choice_comes_before_an_undo_that_cannot_be_whole(editor, project, choice, left):
    def changed_lines():
        texts = [buffer.text, project.read("g.py"), project.read("h.py")]
        return [line for line in "".join(texts).splitlines() if not line.startswith("line")]

    buffer = editor.open("f.py")
    edits = [edit("line 1\n", "one\n", name) for name in ("f.py", "g.py", "h.py")]
    await editor.ask("go", [*edits, edit("line 9", "nine")], "ok")
    buffer.replace("one", "one and mine")
    before = changed_lines()
    await run(editor, "/undo", choose=(choice,))
    assert "-one and mine\n+line 1" in (await last_prompt(editor))["detail"]
    assert changed_lines() == left
    await run(editor, "/redo")
    assert (changed_lines(), len(await hunks(editor))) == (before, 4)


def test_print_mode_undoes_a_part_only_with_yes(project, endpoint):
    project.write("f.py", LINES)
    endpoint.script(edit("line 2", "two"), call("write", path="new", content="x"), "ok")
    project.nub("-p", "go")
    project.write("f.py", LINES.replace("line 2", "two and mine"))
    refused = project.nub("resume", "-p", "/undo")
    assert (refused.returncode, (project / "new").exists()) == (1, True)
    assert "f.py:3" in refused.stderr
    project.nub("resume", "-p", "/undo", "--yes")
    assert ("mine" in project.read("f.py"), (project / "new").exists()) == (True, False)


async def test_a_redo_brings_back_the_state_before_the_undo(editor):
    buffer = editor.open("f.py")
    await editor.ask("go", [edit(f"line {n}\n", f"new {n}\n") for n in range(0, 14, 2)], "ok")
    ids = [hunk["id"] for hunk in await hunks(editor)]
    for kept, reverted in zip(ids[:3], ids[3:6], strict=True):
        await editor.request("nub/review", action="keep", hunk=kept)
        await revert(editor, hunk=reverted)
    before = buffer.text
    await editor.ask("/undo")
    assert (buffer.text, await hunks(editor)) == (LINES, [])
    await editor.ask("/redo")
    assert (buffer.text, [hunk["old"] for hunk in await hunks(editor)]) == (before, ["line 12\n"])


async def test_a_redo_leaves_out_what_was_reverted_during_the_turn(editor):
    buffer, gate = editor.open("f.py"), threading.Event()
    later = Reply("next", [edit("line 9", "nine")], gate=gate)
    await editor.send("go", edit("line 2", "two"), later, "ok")
    await until(lambda: editor.events("text"), "the second reply")
    await revert(editor)
    gate.set()
    await editor.ended()
    await editor.ask("/undo")
    await editor.ask("/redo")
    assert buffer.text == LINES.replace("line 9", "nine")


@pytest.mark.parametrize("is_undone", [False, True])
@pytest.mark.parametrize("remarked", ["two  # nub: shout\n", "# nub: shout\ntwo\n"])
async def test_a_change_stays_under_review_through_a_remark_on_it(editor, remarked, is_undone):
    buffer = editor.open("f.py")
    await editor.ask("go", edit("line 2\n", "one\ntwo\n"), "ok")
    buffer.replace("two\n", remarked)
    await editor.ask("/comments", edit("two", "TWO"), "ok")
    assert buffer.text == LINES.replace("line 2", "one\nTWO")
    if is_undone:
        await editor.ask("/undo")
    await editor.ask("/revert")
    assert buffer.text == LINES.replace("line 2", "# nub: shout\nline 2")


async def test_a_comment_is_removed_from_the_file_that_its_task_moved(editor, project):
    project.write("f.py", "# nub: rename this file\nkept\n")
    await editor.ask("/comments", call("move", path="f.py", to="new.py"), "ok")
    assert project.read("new.py") == "kept\n"


@pytest.mark.parametrize("second", ["second\n", ""])
async def test_the_rest_of_a_turn_goes_after_a_hunk_of_two_turns_was_reverted(editor, second):
    buffer = editor.open("f.py")
    await editor.ask("one", edit("line 2", "first"), "ok")
    await editor.ask("two", [edit("first\n", second), edit("line 9", "nine")], "ok")
    await revert(editor, hunk=(await hunks(editor))[0]["id"])
    assert await run(editor, "/undo") == "undid f.py\n"
    assert buffer.text == LINES


async def test_a_file_that_was_reverted_is_not_called_undone(editor, project):
    await editor.ask("go", [edit("line 2", "two"), edit("line 2", "two", "g.py")], "ok")
    await revert(editor, uri=(project / "g.py").as_uri())
    assert await run(editor, "/undo") == "undid f.py\nnub's change to g.py was not there to undo\n"


async def test_a_new_session_offers_to_undo_and_redo_what_is_listed(editor, project):
    await editor.ask("rename it", edit("line 2", "two"), "ok")
    await editor.ask("/new")
    assert await run(editor, "/undo") == "nothing to undo\n"
    assert '"rename it"' in (await last_prompt(editor))["title"]
    assert await run(editor, "/undo", choose=("Undo",)) == "undid f.py\n"
    assert await run(editor, "/redo", choose=("Redo",)) == "redid f.py\n"
    assert "two" in project.read("f.py")


async def test_a_rewind_to_another_branch_brings_its_files_back(nub, project):
    project.write("f.py", LINES)
    after = []
    for number in (1, 2, 3):
        await nub.ask("go", edit(f"line {number}\n", f"turn {number}\n"), "ok")
        after.append((nub.session.state().session.head, project.read("f.py")))
        if number == 2:
            await nub.ask(f"/rewind {after[0][0]} --files")
    for node, text in (after[1], after[2], after[0], after[1]):
        await nub.ask(f"/rewind {node} --files")
        assert project.read("f.py") == text


@pytest.mark.parametrize("command", ["/undo", "/revert"])
async def test_a_new_hard_link_is_taken_back_beside_unsaved_typing(editor, project, command):
    project.write("a", "1\n2\n3\n")
    project.write("b", "old\n2\n3\n")
    await editor.ask("go", bash("ln -f a b"), "ok")
    buffer = editor.open("b")
    buffer.insert(len(buffer.text), "mine\n")
    await run(editor, command, choose=("Undo", "Revert"))
    buffer.save()
    assert (project.read("a"), project.read("b")) == ("1\n2\n3\n", "old\n2\n3\nmine\n")
