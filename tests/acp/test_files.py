from pathlib import Path

import pytest

from nub_lsp.acp.diffs import hunks_of
from nub_lsp.workspace.text.unified import unified
from tests.support.endpoint import call


def edit(name):
    return call("edit", path=name, old_string="two", new_string="2")


async def test_unsaved_text_and_typing_during_an_edit_survive_it_and_its_undo(client, project):
    project.write("a.txt", "one\ntwo\nthree\n")
    client.buffers["a.txt"] = "unsaved\none\ntwo\nthree\n"
    keys = ["a\n", "b\n", "c\n"]

    def type_a_line():
        if keys:
            client.buffers["a.txt"] += keys.pop(0)

    client.after_read = type_a_line
    await client.prompt("go", edit("a.txt"), "ok")
    assert project.read("a.txt") == "unsaved\none\n2\nthree\na\nb\nc\n"
    client.buffers["a.txt"] = project.read("a.txt") + "later\n"
    await client.prompt("/undo")
    assert project.read("a.txt") == "unsaved\none\ntwo\nthree\na\nb\nc\nlater\n"


async def test_what_a_client_would_damage_is_written_to_the_disk(client, project):
    files = {
        "crlf.txt": b"one\r\ntwo\r\n",
        "bom.txt": b"\xef\xbb\xbftwo\n",
        "latin.txt": b"d\xe9j\xe0 vu, caf\xe9\ntwo\n",
        "plain.txt": b"two",
    }
    for name, data in files.items():
        project.write(name, data)
    create = call("write", path="new/b.txt", content="b\n")
    await client.prompt("go", [*map(edit, files), create], "ok")
    for name, data in files.items():
        assert (project / name).read_bytes() == data.replace(b"two", b"2")
    assert client.written == ["plain.txt", "b.txt"]


@pytest.mark.parametrize(
    ("name", "reason"),
    [("locked.txt", "the buffer is read-only"), ("private.txt", "permission denied")],
)
async def test_a_write_that_the_client_refuses_does_not_go_around_it(client, project, name, reason):
    project.write(name, "two\n")
    await client.prompt("go", edit(name), "ok")
    assert reason in project.sent("tool")[0]
    assert project.read(name) == "two\n"


async def test_a_buffer_that_is_not_reloaded_yet_does_not_undo_a_command(client, project):
    project.permit('bash = "auto"')
    project.write("a.txt", "one\ntwo\n")
    client.buffers["a.txt"] = "one\ntwo\n"
    append = call("bash", command="echo three >> a.txt")
    await client.prompt("go", [call("read", path="a.txt"), append, edit("a.txt")], "ok")
    assert project.read("a.txt") == "one\n2\nthree\n"


async def test_the_users_own_undo_of_an_edit_is_unsaved_text(client, project):
    project.write("a.txt", "two\n")
    await client.prompt("go", edit("a.txt"), "ok")
    client.buffers["a.txt"] = "two\n"
    await client.prompt("look", call("read", path="a.txt"), "ok")
    assert "two" in project.sent("tool")[-1]


async def test_a_project_behind_a_link_keeps_the_clients_name_for_it(connect, project):
    link = project.home / "link"
    link.symlink_to(project.root)
    project.write("a.txt", "two\n")
    client = await connect()
    await client.new(cwd=link)
    client.buffers["a.txt"] = "unsaved\ntwo\n"
    await client.prompt("go", [edit("a.txt"), call("write", path="b.txt", content="b\n")], "ok")
    assert (project.read("a.txt"), project.read("b.txt")) == ("unsaved\n2\n", "b\n")
    edited = client.calls[0]
    assert edited.locations[0].path == edited.content[0].path == str(link / "a.txt")


async def test_unsaved_text_is_neither_deleted_nor_moved(client, project):
    project.write("a.txt", "saved\n")
    client.buffers["a.txt"] = "unsaved\n"
    await client.prompt("go", call("delete", path="a.txt"), "ok")
    await client.prompt("go", call("move", path="a.txt", to="b.txt"), "ok")
    assert ["unsaved" in text for text in project.sent("tool")] == [True, True]
    assert project.read("a.txt") == "saved\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (None, "a\n"),
        ("a\n", ""),
        ("a", "b"),
        ("-- a/x\nb\n", "++ b/y\nb\n"),
        ("a\n\nb\n", "a\n\nb"),
    ],
)
def test_a_diff_gives_back_its_two_texts(old, new):
    (hunk,) = hunks_of(unified("a/f.txt", old, new), Path("/project"))
    assert (hunk.path, hunk.old, hunk.new) == (Path("/project/a/f.txt"), old, new)
