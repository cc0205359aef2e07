"""The list of changes stays true through restarts, git, renames, formatters and commands."""

import os
import shutil
import sys

import pytest

from tests.support.endpoint import call
from tests.support.review import SAVING, bash, edit, kinds, last_prompt, listed, revert, run
from tests.support.tree import tree
from tests.support.waiting import until

CODE = "def a():\n    return 1\n\n\ndef b():\n    return 2\n\n\ndef c():\n    return 3\n"
FUNCTION = "def b():\n    return 2\n\n\n"


@pytest.fixture
async def editor(open_editor, project):
    project.permit('bash = "auto"')
    project.write("f.py", CODE)
    return await open_editor("lsp-mode", plugin=SAVING)


@pytest.fixture
def repository(project, editor):
    project.git("init", "-qb", "main")
    commit(project)


def commit(project):
    project.git("add", "--all")
    project.git("commit", "-qm", "work")


def close(editor, buffer):
    del editor.buffers[buffer.uri]
    editor.notify("textDocument/didClose", textDocument={"uri": buffer.uri})


async def test_changes_and_findings_show_after_a_restart_and_in_a_second_window(
    editor, open_editor, project
):
    await editor.ask("go", edit("return 1", "return 10"), "ok")
    await editor.ask("/review @f.py", "f.py:6: wrong")
    second = await open_editor(plugin=SAVING, own_process=True)
    await until(lambda: second.events("changes"), "the list, unasked")
    assert [each["message"] for each in second.events("changes")[-1]["findings"]] == ["wrong"]
    await second.request("nub/review", action="keep")
    await until(lambda: not editor.events("changes")[-1]["files"], "the first window to follow")


async def test_the_terminals_changes_show_in_the_editor_with_no_git_and_no_write(
    project, endpoint, open_editor, monkeypatch
):
    project.write("f.py", CODE)
    project.git("init", "-q")
    endpoint.script(edit("return 1", "return 10"), bash("echo new > new"), "ok")
    project.nub("-p", "go")
    commit(project)
    project.write(project.home / "bin/git", '#!/bin/sh\ntouch "$HOME/ran"\n').chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.home / 'bin'}:{os.environ['PATH']}")
    before = tree(project.root, without=()), tree(project.home)
    editor = await open_editor(plugin=SAVING)
    assert await kinds(editor) == {"f.py": "edited", "new": "created"}
    await editor.close()
    assert (tree(project.root, without=()), tree(project.home)) == before


async def test_a_command_sees_an_unsaved_edit_from_before_a_reload(editor, open_editor):
    buffer = editor.open("f.py")
    buffer.insert(0, "# mine\n")
    await editor.ask("go", edit("return 1", "return 10"), "ok")
    await editor.close()
    reloaded = await open_editor(plugin=SAVING)
    reloaded.open("f.py").splice(0, len(CODE), buffer.text)
    assert "return 10" in await reloaded.ask("go", bash("cat f.py"), "ok")


@pytest.mark.parametrize("is_watching", [False, True])
async def test_nothing_is_reverted_into_a_branch_that_never_had_it(
    editor, project, repository, is_watching
):
    project.git("checkout", "-qb", "other")
    project.write("f.py", CODE.replace(FUNCTION, ""))
    commit(project)
    project.git("checkout", "-q", "main")
    buffer = editor.open("f.py")
    await editor.ask("go", edit(FUNCTION, ""), "ok")
    for command in ("stash", "checkout other"):
        project.git(*command.split(), "-q")
        buffer.reload()
        assert not is_watching or await listed(editor) == {}
    assert await run(editor, "/revert") == "nothing was reverted\n"
    assert "def b" not in buffer.text

    project.git("checkout", "-q", "main")
    project.git("stash", "pop", "-q")
    buffer.reload()
    await revert(editor)
    assert buffer.text == CODE


@pytest.mark.parametrize("how", ["delete", "checkout", "close", "commit", "commit by a command"])
async def test_a_row_and_its_findings_go_with_their_text(editor, project, repository, how):
    buffer = editor.open("f.py")
    buffer.insert(0, "# mine\n")
    await editor.ask("go", edit("return 1", "return 10"), "ok")
    await editor.ask("/review", "f.py:3: wrong\nf.py:7: wrong too")
    assert len(editor.events("changes")[-1]["findings"]) == 2
    if how != "close":
        buffer.save()
    close(editor, buffer)
    if how == "delete":
        (project / "f.py").unlink()
    elif how == "checkout":
        project.git("checkout", "f.py")
    elif how == "commit":
        commit(project)
    elif how != "close":
        git = "git -c user.name=test -c user.email=test@example.invalid"
        await editor.ask("go", bash(f"echo new > new; git add .; {git} commit -m all"), "ok")
    gone = {"files": [], "findings": []}
    await until(lambda: gone.items() <= editor.events("changes")[-1].items(), "an empty list")


async def test_a_commit_takes_only_its_own_hunks_and_later_edits_start_from_it(
    editor, project, repository
):
    await editor.ask("go", edit("return 1", "return 10"), "ok")
    commit(project)
    await editor.ask("go", [edit("return 10", "return 100"), edit("return 3", "return 30")], "ok")
    project.write("other", "")
    project.git("add", "other")
    project.git("commit", "-qm", "other")
    hunks = (await listed(editor))["f.py"]["hunks"]
    assert [each["old"] for each in hunks] == ["    return 10\n", "    return 3\n"]


async def test_taking_the_users_uncommitted_work_away_is_a_change(editor, project, repository):
    project.write("f.py", CODE + "# mine\n")
    await editor.ask("go", bash("git checkout f.py"), "ok")
    await run(editor, "/revert f.py")
    assert project.read("f.py") == CODE + "# mine\n"


@pytest.mark.parametrize("who", ["the editor", "a shell", "a shell, the folder"])
@pytest.mark.parametrize("command", ["/revert", "/undo"])
async def test_marks_and_undo_follow_a_rename(editor, project, who, command):
    project.write("old/f.py", CODE)
    await editor.ask("go", edit("return 1", "return 10", "old/f.py"), "ok")
    close(editor, editor.buffers[(project / "old/f.py").as_uri()])
    old, new = project / "old/f.py", project / "new/f.py"
    if who == "a shell, the folder":
        old.parent.rename(new.parent)
    else:
        os.renames(old, new)
    if who == "the editor":
        files = [{"oldUri": old.as_uri(), "newUri": new.as_uri()}]
        editor.notify("workspace/didRenameFiles", files=files)
    assert await kinds(editor) == {"new/f.py": "edited"}
    await run(editor, command)
    assert project.read("new/f.py") == CODE


@pytest.mark.parametrize("move", [bash("mv f.py g.py"), call("move", path="f.py", to="g.py")])
async def test_marks_follow_nubs_own_move_and_its_undo(editor, project, move):
    await editor.ask("go", edit("return 1", "return 10"), "ok")
    await editor.ask("go", move, "ok")
    (moved,) = (await listed(editor)).values()
    assert (moved["kind"], moved["from"], len(moved["hunks"])) == (
        "moved",
        str(project / "f.py"),
        1,
    )
    await run(editor, "/undo", choose=("Undo",))
    assert await kinds(editor) == {"f.py": "edited"}
    await run(editor, "/redo")
    assert await kinds(editor) == {"g.py": "moved"}
    await run(editor, "/revert", choose=("Revert",))
    assert (project.read("f.py"), (project / "g.py").exists()) == (CODE, False)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such mode")
async def test_typing_does_not_hide_a_change_on_the_disk(editor, project):
    await editor.ask("go", bash("chmod +x f.py"), "ok")
    buffer = editor.open("f.py")
    assert await kinds(editor) == {"f.py": "edited"}
    buffer.path.chmod(0o644)
    buffer.insert(0, "typed")
    await editor.actions(buffer)  # which moves the marks
    assert await kinds(editor) == {}


async def test_a_move_is_reverted_after_a_checkout_brought_the_old_name_back(
    editor, project, repository
):
    await editor.ask("go", edit("return 1", "return 10"), bash("mv f.py g.py"), "ok")
    project.git("checkout", "-q", "f.py")
    await run(editor, "/revert g.py")
    assert (project.git("status", "--short"), await listed(editor)) == ("", {})


async def test_another_file_under_a_moved_files_name_is_the_users(editor, project):
    await editor.ask("go", bash("mv f.py g.py"), "ok")
    for text, expected in [("mine\n", {"f.py": "deleted"}), (CODE, {"g.py": "moved"})]:
        (project / "g.py").unlink()
        await listed(editor)
        project.write("g.py", text)
        assert await kinds(editor) == expected


@pytest.mark.parametrize("name", ["my f.py", '"my f.py"', '@"my f.py"'])
async def test_a_file_is_named_as_in_a_message(editor, project, name):
    project.write("my f.py", CODE)
    await editor.ask("go", edit("return 1", "return 10", "my f.py"), "ok")
    assert "typo.py has no changes under review" in await run(editor, "/revert typo.py")
    await run(editor, f"/revert {name}")
    assert project.read("my f.py") == CODE


async def test_a_commands_changes_are_listed_and_reverted_in_bulk_after_a_question(editor, project):
    for name in ("gone", "old", "script", "image"):
        project.write(name, f"text of {name}\n")
    before = tree(project.root)
    command = "sed -i s/1/10/ f.py; rm gone; mv old moved; chmod +x script; printf '\\0' > image"
    await editor.ask("go", bash(f"{command}; mkdir d; echo new > d/new; ln -s f.py link"), "ok")
    assert await kinds(editor) == {
        "f.py": "edited",
        "script": "edited",
        "image": "edited",
        "moved": "moved",
        "gone": "deleted",
        "d/new": "created",
        "link": "created",
    }
    after = tree(project.root)
    assert await run(editor, "/revert") == "nothing was reverted\n"
    assert "restore   gone" in (await last_prompt(editor))["detail"]
    assert tree(project.root) == after
    await run(editor, "/revert", choose=("Revert",))
    assert (tree(project.root), await listed(editor)) == (before, {})


@pytest.mark.parametrize(
    "steps",
    [
        [edit("return 1", "return 10"), bash("rm f.py")],
        [call("delete", path="f.py"), call("write", path="f.py", content="other\n")],
        [bash("mv f.py a"), bash("mv a b"), bash("echo more >> b")],
        [bash("mv f.py a"), bash("rm a")],
        [bash("mv f.py a; ln -s a f.py")],
        [bash("mv f.py a"), call("write", path="f.py", content="other\n")],
        [bash("mv f.py t; mkdir f.py; mv t f.py/inner")],
        [bash("sed -i 's/$/\\r/' f.py")],
        [bash("printf x >> f.py")],
        [edit("return 1", "return 10"), bash("gzip < f.py > t; mv t f.py")],
    ],
)
async def test_reverting_everything_brings_back_exactly_what_was_there(start_agent, project, steps):
    project.write("f.py", CODE).chmod(0o640)
    before = tree(project.root)
    await start_agent().ask("hello", "ok")
    await start_agent(yes=True).ask("go", *steps, "ok")
    restarted = start_agent(yes=True)
    await restarted.ask("/revert")
    assert tree(project.root) == before
    assert await restarted.ask("/changes") == "no changes are under review\n"


async def test_one_deleted_or_moved_file_is_kept_or_reverted_with_no_question(editor, project):
    project.write("gone", "text\n")
    await editor.ask("go", bash("rm gone; mv f.py g.py"), "ok")
    await editor.request("nub/review", action="keep", uri=(project / "g.py").as_uri())
    assert await kinds(editor) == {"gone": "deleted"}
    assert await editor.request("nub/original", uri=(project / "gone").as_uri()) == {
        "text": "text\n"
    }
    await revert(editor, uri=(project / "gone").as_uri())
    assert project.read("gone") == "text\n"


async def test_a_new_file_that_may_be_the_last_copy_is_rescued(editor, project):
    project.write(".gitignore", "*.log\n")
    project.write("notes.log", "the only copy\n")
    await editor.ask("go", bash("cat notes.log > new; rm notes.log"), "ok")
    await run(editor, "/revert new")
    assert [path.read_text() for path in project.root.glob(".nub/rescued/*/new")] == [
        "the only copy\n"
    ]


async def test_a_revert_during_a_command_is_not_the_commands_change(editor, project, endpoint):
    await editor.ask("go", bash("sed -i s/1/10/ f.py"), "ok")
    await editor.send("go", bash("echo; until grep -q '1$' f.py; do sleep 0.01; done"), "ok")
    await until(lambda: editor.events("toolOutput"), "the command")
    await editor.request("nub/review", action="revert", uri=(project / "f.py").as_uri())
    await editor.ended()
    assert await listed(editor) == {}


@pytest.mark.parametrize("command", ["/revert", "/undo"])
@pytest.mark.parametrize(
    ("formatted", "expected"),
    [
        ('x = f(\n    "new",\n    2,\n)\ny = [1, 2]\n', "x=f('old')\ny = [1, 2]\n"),
        ('x = f("new", 2);\n# mine\ny=[1,2]\n', "x=f('old')\n# mine\ny=[1,2]\n"),
    ],
)
async def test_a_reformatted_hunk_comes_out(editor, command, formatted, expected):
    buffer = editor.open("f.py", "x=f('old')\ny=[1,2]\n")
    await editor.ask("go", edit("'old'", "'new',2"), "ok")
    buffer.splice(0, len(buffer.text), formatted)
    buffer.save()
    await run(editor, command)
    assert (buffer.text, editor.events("prompt")) == (expected, [])


async def test_hunks_that_a_formatter_joined_with_other_lines_come_out(editor):
    before = "f(\n    one,\n    two,\n    three,\n    four,\n)\n"
    buffer = editor.open("f.py", before)
    await editor.ask("go", [edit("one", "eins"), edit("three", "drei")], "ok")
    buffer.splice(0, len(buffer.text), "f(eins, two, drei, four)\n")
    await run(editor, "/revert")
    assert buffer.text == before


async def test_a_hunk_with_typing_is_reverted_after_seeing_what_goes(editor):
    buffer = editor.open("f.py")
    await editor.ask("go", edit("return 1", "return ten"), "ok")
    buffer.replace("ten", "ten + mine")
    await run(editor, "/revert", choose=("Revert",))
    assert "-    return ten + mine\n+    return 1\n" in (await last_prompt(editor))["detail"]
    assert buffer.text == CODE


async def test_marks_come_back_with_the_editors_redo_but_not_for_the_users_own_text(editor):
    buffer = editor.open("f.py")
    await editor.ask("go", [edit("return 1", "return 10"), edit(FUNCTION, "")], "ok")
    changed = buffer.text
    for text, count in [(CODE, 0), (changed, 2), (CODE, 0), (CODE.replace("1", "10 + 1"), 0)]:
        buffer.splice(0, len(buffer.text), text)
        assert sum(len(each["hunks"]) for each in (await listed(editor)).values()) == count


@pytest.mark.parametrize(
    "second",
    [
        edit("    return 10", "pass"),
        edit("    return 10\n", ""),
        edit("return 10", "return 1"),
        edit("():\n    return 10\n\n", "(x):\n    raise x\n#\n"),
    ],
)
@pytest.mark.parametrize("third", [[], [edit("return 3", "return 30")]])
async def test_an_edit_stays_listed_when_a_later_one_of_its_place_goes(
    start_agent, project, second, third
):
    project.write("f.py", CODE)
    await start_agent().ask("go", edit("return 1", "return 10"), second, "ok")
    project.write("f.py", CODE.replace("1", "10"))  # as by the editor's undo, or a cancel
    restarted = start_agent()
    await restarted.ask("go", *third, "ok")
    await restarted.ask("/revert")
    assert project.read("f.py") == CODE


async def test_a_buffer_of_a_file_that_nub_moved_does_not_bring_it_back(
    editor, open_editor, project
):
    await editor.ask("go", edit("return 1", "return 10"), bash("mv f.py g.py"), "ok")
    await editor.close()
    restarted = await open_editor(plugin=SAVING)
    shutil.copy(project / "g.py", project / "f.py")
    document = {"uri": (project / "f.py").as_uri(), "version": 0, "text": project.read("f.py")}
    (project / "f.py").unlink()
    restarted.notify("textDocument/didOpen", textDocument=document)
    assert "f.py" not in await restarted.ask("go", call("grep", pattern="return"), "ok")
    assert "does not exist" in await restarted.ask("go", edit("return 2", "x"), "ok")
