"""nub asks the language server that Neovim runs, and starts none of its own."""

import json

import pytest

from tests.support import languages
from tests.support.endpoint import call

pytestmark = pytest.mark.real

COMMANDS = {"ty": "server", "basedpyright-langserver": "--stdio"}


def enabling(name):
    command = f"{json.dumps(languages.real_server(name))}, '{COMMANDS[name]}'"
    config = f"{{ cmd = {{ {command} }}, filetypes = {{ 'python' }}, root_markers = {{ '.git' }} }}"
    return f"vim.lsp.config('checker', {config})\nvim.lsp.enable('checker')"


@pytest.fixture(autouse=True)
def _calc(project):
    languages.commit_all(project, languages.PYTHON)


@pytest.mark.parametrize("server", COMMANDS)
def test_an_unsaved_change_is_finished_in_closed_files(project, start, server):
    project.endpoint.script(languages.mend_the_callers(".py"), "Finished.")
    nvim = start("calc.py", init=f"{enabling(server)}\nvim.g.nub = {{ autostart = true }}")
    nvim.type("f)i, c")
    nvim.until("#vim.lsp.get_clients({ bufnr = 0 })", 2)
    nvim.normal("gra")
    nvim.pick("nub: Finish my change")
    nvim.expect(lambda: "nub: done" in nvim.messages, "the turn's end")
    nvim.settle()
    languages.check_finish_request(project, ".py")
    assert project.read("calc.py") == languages.PYTHON["calc.py"]
    nvim.command("Nub changes")
    nvim.see("bill.py|3| +1 -1 total = add(3, 4, 0)")
    nvim.see("shop.py|3| +1 -1")


def test_references_broken_callers_a_rename_and_a_move_with_no_file_open(project, start):
    project.write("marked.py", "\ufefffrom calc import add\r\n")  # Neovim does not load it for nub
    project.endpoint.script(
        call("symbol", action="references", name="add", path="shop.py", line=3),
        call("edit", path="calc.py", old_string="(a, b)", new_string="(a, b, c)"),
        "Too early.",
        languages.mend_the_callers(".py"),
        call("symbol", action="rename", name="add", new_name="plus"),
        call("move", path="calc.py", to="sums.py"),
        "Over.",
    )
    nvim = start(init=enabling("ty"))
    nvim.ask()
    nvim.see("Over.")
    references = project.sent("tool")[0]
    assert len(references.split("\n")) == 6, references
    reminder = "\n".join(project.sent("user"))  # on a busy machine, the edit's result lacks them
    assert ("bill.py:3: error" in reminder, "shop.py:3: error" in reminder) == (True, True)
    mended = "from sums import plus\n\nprint('😀é', plus(1, 2, 0))  # add them\n"
    assert project.read("shop.py") == mended, project.sent("tool")
    assert project.read("marked.py") == "\ufefffrom sums import plus\r\n"


def test_looking_leaves_no_buffer_listed_and_no_server_is_said(project, start):
    project.endpoint.script(call("symbol", action="references", name="add"), "Over.")
    nvim = start()
    nvim.ask()
    nvim.see("Over.")
    assert project.sent("tool")[0].startswith("[no language server covers calc.py.")
    assert "calc.py" not in nvim.lua("vim.fn.execute('ls')")
