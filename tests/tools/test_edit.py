import os
import subprocess
import sys

import pytest

from tests.support.edits import EDITS
from tests.support.endpoint import call


@pytest.mark.parametrize(("before", "old", "new", "after"), EDITS.values(), ids=EDITS)
async def test_only_what_was_asked_changes(nub, project, before, old, new, after):
    path = project.write("f", before)
    result = await nub.tool("edit", path="f", old_string=old, new_string=new)
    assert not result.is_error, result.text
    assert path.read_bytes() == after


async def test_a_file_with_only_carriage_returns_has_lines_too(nub, project):
    project.write("f", "a\rb\r")
    await nub.tool("edit", path="f", old_string="a\nb", new_string="a\nx\nb")
    assert project.read("f") == "a\rx\rb\r"


async def test_a_stray_byte_in_utf8_survives(nub, project):
    path = project.write("f", "é ".encode() + b"\xff\nx\n")
    assert "é" in (await nub.tool("read", path="f")).text
    await nub.tool("edit", path="f", old_string="x", new_string="ü")
    assert path.read_bytes() == "é ".encode() + b"\xff\n" + "ü\n".encode()


@pytest.mark.parametrize(
    ("before", "old", "new", "complaints"),
    [
        (b"caf\xe9\nn=1\n", "n=1", "n=中", ["cp1252", "U+4E2D"]),
        (b"if a:\n\tgo()\n", "if a:\n    go()", "x", ["a tab", "2\t\tgo()"]),
        (b"x\ny\nx\nx\n", "x", "z", ["3 times", "lines 1, 3, 4", "replace_all"]),
        (b"aaa", "aa", "b", ["2 times"]),
        (b"one\ndef total(a):\nthree\n", "def totl(a):", "x", ["2\tdef total(a):"]),
        (b"one\ntwo\n", "1\tone\n2\ttwo", "x", ["line numbers"]),
        ("“a”\n".encode(), '"a"', "x", ["Curly"]),
        (b"a  = 1\n", "a = 1", "x", ["whitespace"]),
        (b"a\n", "", "x", ["empty"]),
        (b"a\n", "a", "a", ["the same"]),
        (b"a\0b", "a", "x", ["binary"]),
    ],
)
async def test_a_refusal_says_why_and_changes_nothing(nub, project, before, old, new, complaints):
    path = project.write("f", before)
    result = await nub.tool("edit", path="f", old_string=old, new_string=new)
    assert result.is_error
    assert [each for each in complaints if each not in result.text] == []
    assert path.read_bytes() == before


async def test_replace_all(nub, project):
    project.write("f", "x\ny\nx\n")
    result = await nub.tool("edit", path="f", old_string="x", new_string="z", replace_all=True)
    assert project.read("f") == "z\ny\nz\n"
    assert result.text == "edited f: 2 replacements at lines 1, 3"
    assert result.diff == "--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n-x\n+z\n y\n-x\n+z\n"


@pytest.mark.parametrize("mode", [0o755, 0o600])
async def test_the_mode_stays(nub, project, mode):
    project.write("go.sh", "a\n").chmod(mode)
    await nub.tool("edit", path="go.sh", old_string="a", new_string="b")
    assert (project.read("go.sh"), (project / "go.sh").stat().st_mode & 0o777) == ("b\n", mode)


async def test_a_read_only_file_is_refused(nub, project):
    project.write("f", "a\n").chmod(0o444)
    assert "read-only" in (await nub.tool("edit", path="f", old_string="a", new_string="b")).text
    assert project.read("f") == "a\n"


async def test_links_stay_links(nub, project):
    real = project.write("real", "a\n")
    (project / "link").symlink_to("real")
    os.link(real, project / "twin")
    await nub.tool("read", path="link")
    await nub.tool("write", path="link", content="longer\n")
    assert (project / "link").is_symlink()
    assert project.read("real") == project.read("twin") == "longer\n"


async def test_python_does_not_run_the_old_bytecode_after_a_quick_edit(nub, project):
    def value():
        return subprocess.check_output([sys.executable, "-c", "import m"], cwd=project.root).strip()

    project.write("m.py", "print(1)\n")
    assert value() == b"1"
    await nub.tool("edit", path="m.py", old_string="1", new_string="2")
    assert value() == b"2"


async def test_the_old_bytes_are_journalled(nub, project):
    project.write("f", b"caf\xe9\r\n")
    await nub.tool("edit", path="f", old_string="caf", new_string="th")
    await nub.ask("/undo")
    assert (project / "f").read_bytes() == b"caf\xe9\r\n"


async def test_nothing_changes_if_the_journal_cannot_be_written(nub, project):
    project.write("f", "a\n")
    project.write(".nub/journal", "in the way")
    end = await nub.attempt("go", call("edit", path="f", old_string="a", new_string="b"))
    assert "Nothing was changed" in end.error
    assert project.read("f") == "a\n"
