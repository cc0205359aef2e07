import pytest

from tests.support.endpoint import call


async def test_a_new_file_gets_its_folders_and_its_exact_text(nub, project):
    assert (await nub.tool("write", path="a/b/c", content="x\r\ny")).text == "created a/b/c"
    assert project.read("a/b/c") == "x\r\ny"


async def test_a_file_must_be_read_whole_first(nub, project):
    project.write("f", "1\n2\n3\n")
    for page in ({"limit": 1}, {"offset": 3}, {"offset": 2, "limit": 1}):
        assert "read it first" in (await nub.tool("write", path="f", content="x\n")).text
        await nub.tool("read", path="f", **page)
    assert not (await nub.tool("write", path="f", content="x\n")).is_error
    assert project.read("f") == "x\n"


async def test_an_edit_is_not_a_read(nub, project):
    project.write("f", "a\nb\n")
    await nub.tool("edit", path="f", old_string="a", new_string="c")
    assert (await nub.tool("write", path="f", content="x\n")).is_error


async def test_it_keeps_the_encoding_and_endings(nub, project):
    path = project.write("f", b"\xef\xbb\xbfa\r\n")
    await nub.tool("read", path="f")
    await nub.tool("write", path="f", content="b\nc\n")
    assert path.read_bytes() == b"\xef\xbb\xbfb\r\nc\r\n"


async def test_what_the_user_added_since_survives_every_later_write(nub, project):
    project.write("f", "a\nb\n")
    await nub.tool("read", path="f")
    project.write("f", "a\nb\nmine\n")
    await nub.tool("edit", path="f", old_string="a", new_string="x")
    assert "+mine" in (await nub.tool("write", path="f", content="y\nb\n")).text
    await nub.tool("write", path="f", content="z\nb\n")
    assert project.read("f") == "z\nb\nmine\n"


async def test_a_conflict_changes_nothing_and_shows_the_users_change(nub, project):
    project.write("f", "a\nb\n")
    await nub.tool("read", path="f")
    project.write("f", "mine\nb\n")
    result = await nub.tool("write", path="f", content="theirs\nb\n")
    assert result.is_error
    assert "-a\n+mine" in result.text
    assert project.read("f") == "mine\nb\n"


async def test_a_read_in_the_same_reply_has_not_been_seen(nub, project):
    project.write("f", "mine\n")
    await nub.ask("go", [call("read", path="f"), call("write", path="f", content="x")], "ok")
    assert project.read("f") == "mine\n"


@pytest.mark.parametrize("line", ["x" * 3000, "sk-0123456789abcdef"])
async def test_what_read_cut_or_hid_is_not_overwritten(nub, project, monkeypatch, line):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789abcdef")
    project.write("f", line)
    await nub.tool("read", path="f")
    assert "Use edit" in (await nub.tool("write", path="f", content="x")).text
