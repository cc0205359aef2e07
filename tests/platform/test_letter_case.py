"""Disks that ignore case, as is usual on Windows and macOS. On Linux such a disk is played."""

import io
import os
import sys
import unicodedata

import pytest

from nub_lsp.platform.shells import quoted
from tests.support.endpoint import call
from tests.support.review import SAVING, kinds, run
from tests.support.systems import IS_WINDOWS, posix_only


@pytest.fixture
def disk_that_ignores_case(monkeypatch, home):
    """Have the calls that look, open, rename and delete find a name in any case and form."""
    if home.with_name("HOME").exists():
        return

    def folded(name):
        return unicodedata.normalize("NFD", name).casefold()

    def listed(path):
        folder, name = os.path.split(path)
        if not name:
            return path
        folder = listed(folder)
        names = os.listdir(folder) if os.access(folder + "/.", os.R_OK) else []
        alike = (each for each in names if folded(each) == folded(name))
        return os.path.join(folder, next(alike, name))

    def lenient(function):
        def find(path, *more, **options):
            try:
                return function(path, *more, **options)
            except FileNotFoundError:
                return function(listed(os.path.abspath(path)), *more, **options)

        return find

    for name in ("stat", "lstat", "rename", "unlink"):
        monkeypatch.setattr(os, name, lenient(getattr(os, name)))
    monkeypatch.setattr(io, "open", lenient(io.open))


def files_of(project):
    found = (path.relative_to(project.root) for path in project.root.rglob("*.md"))
    return {path.as_posix(): project.read(path) for path in found if path.parts[0] != ".nub"}


@pytest.mark.usefixtures("disk_that_ignores_case")
@pytest.mark.parametrize(
    ("on_disk", "asked"),
    [
        ("README.md", "readme.md"),
        ("Docs/a.md", "docs/A.MD"),
        pytest.param("Cafe\u0301.md", "caf\xe9.md", marks=posix_only),
    ],
)
async def test_another_spelling_reaches_the_open_buffer(open_editor, project, on_disk, asked):
    editor = await open_editor()
    buffer = editor.open(on_disk, "saved\n")
    buffer.insert(0, "typed\n")
    assert "typed" in await editor.ask("go", call("read", path=asked), "ok")
    await editor.ask("go", call("edit", path=asked, old_string="saved", new_string="new"), "ok")
    assert buffer.text == "typed\nnew\n"
    assert project.read(on_disk) == "saved\n"


@pytest.mark.usefixtures("disk_that_ignores_case")
@pytest.mark.parametrize("is_on_disk", [False, True])
async def test_a_buffer_is_reached_though_the_disk_lacks_its_spelling(
    open_editor, project, is_on_disk
):
    editor = await open_editor()
    buffer = editor.open("Notes.md", "" if is_on_disk else None)
    buffer.insert(0, "typed\n")
    await editor.actions(buffer)
    if is_on_disk:
        buffer.path.rename(project / "notes.md")
    await editor.ask("go", call("edit", path="notes.md", old_string="typed", new_string="x"), "ok")
    assert buffer.text == "x\n"


def moves(old, new):
    return [call("move", path=old, to="passing"), call("move", path="passing", to=new)]


@pytest.mark.usefixtures("disk_that_ignores_case")
@pytest.mark.parametrize(
    ("change", "result"),
    [
        (moves("docs/a.md", "docs/A.md"), {"docs/A.md": "old"}),
        (moves("docs", "Docs"), {"Docs/a.md": "old"}),
        ("os.rename('docs', 'x'); os.rename('x', 'Docs')", {"Docs/a.md": "old"}),
        ("os.remove('docs/a.md'); open('docs/A.md', 'w').write('new')", {"docs/A.md": "new"}),
    ],
)
async def test_a_change_of_case_is_undone_and_redone(open_editor, project, change, result):
    project.permit('bash = "auto"')
    project.write("docs/a.md", "old")
    if isinstance(change, str):
        project.write("change.py", f"import os; {change}")
        change = [call("bash", command=f"{quoted(sys.executable)} change.py")]
    editor = await open_editor(plugin=SAVING)
    await editor.ask("go", *change, "ok")
    assert files_of(project) == result
    await run(editor, "/undo", choose=["Undo"])
    assert files_of(project) == {"docs/a.md": "old"}
    assert await kinds(editor) == {}
    await run(editor, "/redo")
    assert files_of(project) == result


@pytest.mark.usefixtures("disk_that_ignores_case")
@pytest.mark.parametrize(("old", "new"), [("docs/a.md", "docs/A.md"), ("docs", "Docs")])
async def test_reverting_a_change_of_case_keeps_the_file(open_editor, project, old, new):
    project.write("docs/a.md", "old")
    editor = await open_editor(plugin=SAVING)
    await editor.ask("go", *moves(old, new), "ok")
    await run(editor, "/revert", choose=["Revert"])
    assert await kinds(editor) == {}
    if IS_WINDOWS:  # where it is not listed as a change
        assert project.read("docs/a.md") == "old"
    else:
        assert files_of(project) == {"docs/a.md": "old"}


async def test_names_that_differ_in_case_stay_apart_where_the_disk_keeps_them_so(nub, project):
    project.write("a", "small")
    project.write("A", "capital")
    assert project.read("a") in (await nub.tool("read", path="a")).text
    assert "capital" in (await nub.tool("read", path="A")).text
