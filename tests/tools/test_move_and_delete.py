import errno
import os
from pathlib import Path

import pytest

from nub_lsp.workspace import trees
from tests.support.endpoint import call


def snapshot(project):
    """Each path outside `.nub`, with its mode and its bytes or target."""
    found = {}
    for path in trees.paths_in(project.root)[1:]:
        name = str(path.relative_to(project.root))
        if not name.startswith(".nub"):
            content = path.read_bytes() if path.is_file() else None
            found[name] = path.lstat().st_mode, path.readlink() if path.is_symlink() else content
    return found


@pytest.fixture
def tree(project):
    project.write(".gitignore", "*.log\n")
    project.write("pkg/a.py", b"caf\xe9\r\n")
    project.write("pkg/sub/run.sh", "go\n").chmod(0o755)
    project.write("pkg/ignored.log", "only copy\n")
    project.write("pkg/data.bin", b"\0" * 3_000_000)
    (project / "pkg/empty").mkdir()
    (project / "pkg/link").symlink_to("a.py")
    (project / "outward").symlink_to(project.write(project.home / "theirs", "kept\n"))
    project.write("b.py", "b\n")
    return snapshot(project)


@pytest.mark.parametrize(
    ("tool", "arguments", "gone", "come"),
    [
        ("move", {"path": "pkg", "to": "src/new"}, "pkg", "src/new/sub/run.sh"),
        ("move", {"path": "pkg/a.py", "to": "x/y/z.py"}, "pkg/a.py", "x/y/z.py"),
        ("move", {"path": "b.py", "to": "lib/"}, "b.py", "lib/b.py"),
        ("move", {"path": "pkg/link", "to": "pkg/other"}, "pkg/link", "pkg/a.py"),
        ("delete", {"path": "pkg"}, "pkg", "b.py"),
        ("delete", {"path": "pkg/ignored.log"}, "pkg/ignored.log", "b.py"),
        ("delete", {"path": "pkg/link"}, "pkg/link", "pkg/a.py"),
        ("delete", {"path": "outward"}, "outward", "b.py"),
        ("move", {"path": "outward", "to": "pkg/out"}, "outward", "pkg/out"),
    ],
)
async def test_it_is_done_undone_and_redone(nub, project, tree, tool, arguments, gone, come):
    result = await nub.tool(tool, **arguments)
    assert not result.is_error, result.text
    done = snapshot(project)
    assert (gone in done, come in done, nub.person.asked) == (False, True, [])
    await nub.ask("/undo")
    assert snapshot(project) == tree
    await nub.ask("/redo")
    assert snapshot(project) == done
    assert (project.home / "theirs").read_text() == "kept\n"


@pytest.mark.parametrize(
    ("tool", "arguments", "complaint"),
    [
        ("move", {"path": "pkg/a.py", "to": "b.py"}, "never overwrites"),
        ("move", {"path": "b.py", "to": "pkg"}, "such as pkg/b.py"),
        ("move", {"path": "b.py", "to": "b.py"}, "go by another name"),
        ("move", {"path": "pkg", "to": "pkg/inner"}, "into itself"),
        ("move", {"path": "a.py", "to": "c.py"}, "did you mean pkg/a.py"),
        ("move", {"path": "b.py", "to": "pkg/a.py/b.py"}, "cannot move"),
        ("move", {"path": "b.py", "to": "../b.py"}, "outside the project"),
        ("move", {"path": "b.py", "to": ".env"}, "denied path"),
        ("move", {"path": "keys/.env", "to": "plain"}, "denied path"),
        ("move", {"path": "keys", "to": "other"}, "keys/.env is a denied path"),
        ("move", {"path": "b.py", "to": ".envrc"}, "refused"),
        ("move", {"path": "hooks", "to": "other"}, "refused"),
        ("delete", {"path": "keys"}, "denied path"),
        ("delete", {"path": "hooks"}, "refused"),
        ("delete", {"path": "pkg/.."}, "working folder"),
        ("delete", {"path": ".."}, "outside the project"),
        ("delete", {"path": "big"}, "over 64 MiB"),
        ("delete", {"path": "many"}, "over 20 files"),
    ],
)
async def test_a_refusal_changes_nothing(nub, project, monkeypatch, tool, arguments, complaint):
    for name in ("pkg/a.py", "b.py", "keys/.env", "hooks/.envrc"):
        project.write(name, "text\n")
    if arguments["path"] == "big":
        os.truncate(project.write("big", ""), 2**26 + 1)
    if arguments["path"] == "many":
        monkeypatch.setattr(trees, "MAX_ENTRIES", 20)
        for number in range(30):
            project.write(f"many/{number}", "")
    before = sorted(project.root.glob("[!.]*/*")), sorted(project.root.glob("[!.]*"))
    result = await nub.tool(tool, **arguments)
    assert (result.is_error, complaint in result.text) == (True, True), result.text
    assert (sorted(project.root.glob("[!.]*/*")), sorted(project.root.glob("[!.]*"))) == before


@pytest.mark.parametrize("rule", ["edit", "write", "delete"])
async def test_the_stricter_of_edit_and_write_applies(nub, project, rule):
    project.write("pkg/a", "a\n")
    project.permit(f'{rule} = "deny"')
    assert "not allowed" in (await nub.tool("delete", path="pkg")).text
    project.permit(f'{rule} = "ask"')
    assert "refused" in (await nub.tool("delete", path="pkg")).text
    assert nub.person.asked[0].detail == "delete pkg\n  pkg/a"


@pytest.mark.parametrize(
    ("tools", "offered"),
    [
        (["edit"], {"edit"}),
        (["edit", "write"], {"edit", "write", "move", "delete"}),
        (["read", "move"], {"read", "move"}),
    ],
)
async def test_a_profile_has_them_with_edit_and_write_or_by_name(
    start_agent, project, tools, offered
):
    project.configure(f"[profile.p]\ntools = {tools}")
    await start_agent(profile="p").ask("go", "ok")
    assert {tool["function"]["name"] for tool in project.endpoint.requests[0]["tools"]} == offered


async def test_what_was_read_can_be_rewritten_at_its_new_place(nub, project):
    project.write("a", "old\n")
    steps = call("read", path="a"), call("move", path="a", to="b")
    await nub.ask("go", *steps, call("write", path="b", content="new\n"), "ok")
    assert project.read("b") == "new\n"
    assert "can no longer be read" not in str(project.sent())


@pytest.mark.parametrize("name", ["vscode", "eglot"])
@pytest.mark.parametrize(("path", "to"), [("pkg/a", "lib/a"), ("pkg", "lib")])
async def test_a_moved_buffer_keeps_its_unsaved_text(open_editor, project, name, path, to):
    project.write("pkg/closed", "closed\n")
    editor = await open_editor(name)
    editor.open("pkg/a", "saved\n").insert(0, "typed\n")
    steps = call("move", path=path, to=to), call("read", path="lib/a")
    assert await editor.ask("go", *steps, "ok") == "1\ttyped\n2\tsaved"
    assert not (project / path).exists()
    follows = (project / "lib/a").as_uri() in editor.buffers  # eglot cannot rename a file
    assert follows == (name == "vscode")
    assert project.read("lib/a") == ("saved\n" if follows else "typed\nsaved\n")
    await editor.ask("/undo")
    assert (project.read("pkg/a"), project.read("pkg/closed")) == ("typed\nsaved\n", "closed\n")
    assert not (project / "lib").exists()


async def test_a_buffer_with_unsaved_text_is_not_deleted(open_editor, project):
    editor = await open_editor()
    buffer = editor.open("pkg/a", "saved\n")
    buffer.insert(0, "typed\n")
    assert "unsaved changes" in await editor.ask("go", call("delete", path="pkg"), "ok")
    buffer.save()
    assert await editor.ask("go", call("delete", path="pkg"), "ok") == "deleted pkg (1 file)"


async def test_the_result_names_the_place_that_a_folder_went_to(nub, project):
    project.write("pkg/a.py", "")
    result = await nub.tool("move", path="pkg", to="lib/")
    assert (result.text, (project / "lib/a.py").exists()) == ("moved pkg to lib/ (1 file)", True)


@pytest.mark.parametrize(
    "step",
    [
        call("move", path="b.py", to="pkg/empty/x/y/b.py"),
        call("move", path="pkg/sub", to="x/sub"),
        call("write", path="x/y/new", content="text"),
    ],
)
async def test_a_change_that_fails_leaves_no_new_folder(nub, project, tree, monkeypatch, step):
    def refusing(rename):
        def refuse_inside_x(source, target):
            if "x" in Path(target).parts:
                raise OSError(errno.EXDEV, "Invalid cross-device link")
            rename(source, target)

        return refuse_inside_x

    monkeypatch.setattr(os, "rename", refusing(os.rename))
    monkeypatch.setattr("nub_lsp.workspace.disk.replace_file", refusing(os.replace))
    await nub.ask("go", step, "ok")
    assert "cross-device" in project.sent("tool")[-1]
    assert snapshot(project) == tree
