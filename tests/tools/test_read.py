import os

import pytest


@pytest.mark.parametrize(
    ("content", "arguments", "shown"),
    [
        (b"a\r\nb\n", {}, "1\ta\n2\tb"),
        (b"\xef\xbb\xbfn=1\n", {}, "1\tn=1"),
        (b"\xff\xfeo\x00k\x00", {}, "1\tok"),
        ("a\f\u2028b\n".encode(), {}, "1\ta\f\u2028b"),
        (b"P1 2 3 go", {}, "1\tP1 2 3 go"),
        (b"", {}, "[the file is empty]"),
        (b"a\nb\nc\n", {"offset": 2, "limit": 1}, "2\tb\n[lines 2-2 of 3; go on with offset=3]"),
        (b"a\n", {"offset": None, "limit": "5"}, "1\ta"),
        (b"a\n", {"offset": 9}, "offset is past the end: the file has 1 line"),
        (b"\x7fELF\0", {}, "f is a binary file"),
    ],
)
async def test_what_the_model_sees(nub, project, content, arguments, shown):
    project.write("f", content)
    assert (await nub.tool("read", path="f", **arguments)).text == shown


@pytest.mark.parametrize("content", ["x\n" * 5000, ("y" * 1000 + "\n") * 500, "z" * 10**6])
async def test_a_page_is_bounded_and_says_so(nub, project, content):
    project.write("f", content)
    text = (await nub.tool("read", path="f")).text
    assert len(text) < 55_000
    assert "go on with offset" in text or "more characters" in text


async def test_a_wrong_folder_gets_a_hint(nub, project):
    project.write("src/util.py", "")
    assert "did you mean src/util.py?" in (await nub.tool("read", path="util.py")).text


async def test_what_is_not_a_file_is_refused_at_once(nub, project):
    os.mkfifo(project / "pipe")
    (project / "loop").symlink_to("loop")
    assert "not a regular file" in (await nub.tool("read", path="pipe")).text
    assert "is a folder" in (await nub.tool("read", path=".")).text
    assert "symbolic links" in (await nub.tool("read", path="loop")).text
    assert "NUL" in (await nub.tool("read", path="a\0b")).text
