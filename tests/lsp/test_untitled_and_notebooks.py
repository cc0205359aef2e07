"""Buffers with no file, and notebooks, are read, edited and reviewed like any file."""

import json

import pytest

from tests.support.editor import Buffer
from tests.support.endpoint import call
from tests.support.review import SAVING, bash, edit, listed, revert, run
from tests.support.waiting import until

UNTITLED = "untitled:Untitled-1"
CELLS = [
    {"cell_type": "markdown", "metadata": {}, "source": "# Caf\u00e9"},
    {
        "cell_type": "code",
        "execution_count": 1,
        "metadata": {"source": 1.50},
        "outputs": [
            {"output_type": "stream", "text": [f"row {number}\n" for number in range(500)]},
            {"output_type": "display_data", "data": {"image/png": "A" * 50_000}},
        ],
        "source": ['name = "one"\n', "print(name)"],
    },
    {"cell_type": "code", "metadata": {}, "outputs": [], "source": ["x = 1"]},
]
NOTEBOOK = json.dumps({"cells": CELLS, "nbformat": 4}, indent=1).replace("1.5", "1.50") + "\n"


@pytest.fixture
async def editor(open_editor, project):
    project.permit('bash = "auto"')
    project.write("n.ipynb", NOTEBOOK)
    return await open_editor("lsp-mode", plugin=SAVING)


@pytest.fixture
def untitled(editor, project):
    buffer = editor.buffers[UNTITLED] = Buffer(editor, project / "no such file")
    buffer.uri, buffer.text = UNTITLED, "one\n# nub: shout\ntwo"
    editor.notify("textDocument/didOpen", textDocument={"uri": UNTITLED, "text": buffer.text})
    return buffer


class Cell(Buffer):
    def __init__(self, notebook, number, text):
        super().__init__(notebook.editor, notebook.path.with_name("no such file"))
        self.notebook = notebook
        self.uri, self.text = f"vscode-notebook-cell:{notebook.path}#{number}", text
        self.editor.buffers[self.uri] = self

    def flush(self):
        changes, self._unsent = self._unsent, []
        if changes:
            document = {"uri": self.uri, "version": self.version}
            self.notebook.change(textContent=[{"document": document, "changes": changes}])


class OpenNotebook:
    def __init__(self, editor):
        self.editor, self.path = editor, editor.project / "n.ipynb"
        self.named = {"uri": self.path.as_uri()}
        self.cells = [Cell(self, n, "".join(cell["source"])) for n, cell in enumerate(CELLS)]
        self.saves = 0
        editor.buffers[self.path.as_uri()] = self
        kinds = [1, 2, 2]
        order = [{"kind": kinds[n], "document": cell.uri} for n, cell in enumerate(self.cells)]
        editor.notify(
            "notebookDocument/didOpen",
            notebookDocument={**self.named, "cells": order},
            cellTextDocuments=[{"uri": c.uri, "version": 0, "text": c.text} for c in self.cells],
        )

    def change(self, **cells):
        change = {"cells": cells}
        self.editor.notify("notebookDocument/didChange", notebookDocument=self.named, change=change)

    def insert_first(self, text):
        cell = Cell(self, len(self.cells), text)
        self.cells.insert(0, cell)
        array = {"start": 0, "deleteCount": 0, "cells": [{"kind": 2, "document": cell.uri}]}
        self.change(structure={"array": array, "didOpen": [{"uri": cell.uri, "text": text}]})

    def flush(self):
        pass

    def save(self):
        self.saves += 1
        cells = [{**old, "source": new.text} for old, new in zip(CELLS, self.cells, strict=True)]
        self.path.write_text(json.dumps({"cells": cells}))
        self.editor.notify("notebookDocument/didSave", notebookDocument=self.named)


async def test_an_untitled_buffer_is_edited_and_reviewed_but_never_saved(editor, untitled, project):
    project.endpoint.script(edit("two", "TWO", UNTITLED), bash("true"), "ok")
    await editor.choose("nub: Do this", untitled, untitled.range_of("shout"))
    await until(lambda: editor.events("turnEnded"), "the end")
    assert f"Attached {UNTITLED}" in project.sent("user")[0]
    assert (untitled.text, list(await listed(editor))) == ("one\nTWO", [UNTITLED])
    await editor.ask("/undo")
    assert untitled.text == "one\n# nub: shout\ntwo"
    await editor.ask("/redo")
    await revert(editor, uri=UNTITLED)
    assert untitled.text == "one\n# nub: shout\ntwo"
    assert (editor.heard("nub/save"), list(project.root.glob("untitled*"))) == ([], [])


async def test_an_untitled_buffer_is_sent_only_when_it_is_meant(editor, untitled, project):
    assert await editor.ask("go", call("grep", pattern="shout"), "ok") == "no matches"
    project.endpoint.script("ok")
    await editor.choose("nub: Explain", untitled, untitled.range_of("two"))
    await until(lambda: len(editor.events("turnEnded")) == 2, "the end")
    assert "3\ttwo" in project.sent("user")[-1]
    editor.notify("textDocument/didClose", textDocument={"uri": UNTITLED})
    written = await editor.ask("go", call("write", path=UNTITLED, content="x"), "ok")
    assert "no longer open" in written


@pytest.mark.parametrize("is_opened_first", [True, False])
@pytest.mark.parametrize("command", ["/revert", "/undo"])
async def test_marks_follow_an_untitled_buffer_into_its_file(
    editor, untitled, command, is_opened_first
):
    await editor.ask("go", edit("two", "TWO", UNTITLED), "ok")
    editor.project.write("saved.txt", untitled.text)
    saved = editor.open("saved.txt") if is_opened_first else None
    editor.notify("textDocument/didClose", textDocument={"uri": UNTITLED})
    saved = saved or editor.open("saved.txt")
    await until(lambda: "saved.txt" in str(editor.events("changes")[-1]), "the marks to follow")
    await run(editor, command)
    assert saved.text == "one\n# nub: shout\ntwo"


async def test_an_edited_notebook_that_was_moved_to_another_suffix_is_reverted(editor, project):
    await editor.ask("go", edit("x = 1", "x = 2", "n.ipynb"), bash("mv n.ipynb n.old"), "ok")
    await run(editor, "/revert", choose=("Revert",))
    assert (project.read("n.ipynb"), (project / "n.old").exists()) == (NOTEBOOK, False)


async def test_a_notebook_of_too_many_cells_is_refused_but_reviewed(editor, project, monkeypatch):
    monkeypatch.setattr("nub_lsp.workspace.text.notebook.MAX_CELLS", 2)
    for step in (call("read", path="n.ipynb"), edit("x = 1", "x = 2", "n.ipynb")):
        assert "over 2 cells; use a script" in await editor.ask("go", step, "ok")
    await editor.ask("go", bash("sed -i.old s/one/two/ n.ipynb"), "ok")
    await run(editor, "/revert", choose=("Revert",))
    assert project.read("n.ipynb") == NOTEBOOK


async def test_a_notebook_is_read_as_cells_with_trimmed_outputs(editor):
    page = await editor.ask("go", call("read", path="n.ipynb"), "ok")
    assert '3\t# %% cell 2 (code)\n4\tname = "one"\n5\tprint(name)\n[output] row 0\n' in page
    assert "[output] (image/png)\n6\t# %% cell 3" in page
    assert len(page) < 600


@pytest.mark.parametrize("command", ["/revert", "/undo"])
async def test_all_else_in_a_closed_notebook_stays_byte_for_byte(editor, project, command):
    edits = [edit('"one"', '"two"\nname += "!"', "n.ipynb"), edit("Café", "Thé", "n.ipynb")]
    await editor.ask("go", edits, "ok")
    new_source = '"name = \\"two\\"\\n",\n    "name += \\"!\\"\\n",'
    expected = NOTEBOOK.replace('"name = \\"one\\"\\n",', new_source).replace("Caf", "Th")
    assert project.read("n.ipynb") == expected
    hunks = (await listed(editor))["n.ipynb"]["hunks"]
    assert [(each["cell"], each["cellLine"]) for each in hunks] == [(0, 0), (1, 0)]
    project.write("n.ipynb", expected.replace("row 1", "run again"))
    await run(editor, command)
    assert project.read("n.ipynb") == NOTEBOOK.replace("row 1", "run again")


async def test_cells_with_crlf_are_edited_like_any_and_keep_it(editor, project):
    with_crlf = NOTEBOOK.replace('one\\"\\n', 'one\\"\\r\\n')
    project.write("n.ipynb", with_crlf)
    await editor.ask("go", edit('"one"\nprint(name)', '"one"\nprint(NAME)', "n.ipynb"), "ok")
    assert project.read("n.ipynb") == with_crlf.replace("(name)", "(NAME)")
    await run(editor, "/revert")
    assert project.read("n.ipynb") == with_crlf


async def test_an_edit_cannot_take_cells_apart_and_a_commands_new_cell_is_reverted(editor, project):
    refusal = await editor.ask("go", edit("# %% cell 3 (code)\n", "", "n.ipynb"), "ok")
    assert "only the text inside cells" in refusal
    await editor.ask("go", bash("""echo '{"cells": []}' > n.ipynb"""), "ok")
    await run(editor, "/revert n.ipynb")
    assert project.read("n.ipynb") == NOTEBOOK


async def test_an_open_notebook_is_edited_in_its_cells_beside_unsaved_ones(editor, project):
    notebook = OpenNotebook(editor)
    _, code, last = notebook.cells
    last.replace("1", "2  # nub: shout")
    notebook.insert_first("import os")
    project.endpoint.script(edit("print(name)", "print(NAME)", "n.ipynb"), "ok")
    await editor.choose("nub: Do this", last)
    await until(lambda: editor.events("turnEnded"), "the end")
    assert "comment at line 9" in project.sent("user")[0]
    assert (code.text, last.text) == ('name = "one"\nprint(NAME)', "x = 2")
    assert project.read("n.ipynb") == NOTEBOOK
    assert [each["range"]["start"]["line"] for each in editor.diagnostics(code)] == [1]
    await editor.choose("nub: Revert this hunk", code, code.range_of("NAME"))
    await until(lambda: "NAME" not in code.text, "the revert")


async def test_a_clean_notebook_is_saved_and_a_cells_selection_is_attached(editor, project):
    notebook = OpenNotebook(editor)
    code = notebook.cells[1]
    selection = {"uri": code.uri, "range": code.range_of("print(name)")}
    await editor.ask("go", edit("x = 1", "x = 2", "n.ipynb"), "ok", attachments=[selection])
    assert "n.ipynb, line 5:\n```\n5\tprint(name)" in project.sent("user")[0]
    assert (notebook.cells[2].text, notebook.saves) == ("x = 2", 1)


async def test_a_notebook_that_is_open_as_json_is_edited_there(editor):
    buffer = editor.open("n.ipynb")
    await editor.ask("go", edit("x = 1", "x = 2", "n.ipynb"), "ok")
    assert buffer.text == NOTEBOOK.replace("x = 1", "x = 2")
    await editor.choose("nub: Revert this file", buffer)
    await until(lambda: buffer.text == NOTEBOOK, "the revert")
