"""The main job through standard LSP alone, configured as the manual says."""

import os

import pytest

from tests.editors.neovim.rig import Socket, configure, documented, nvim_program
from tests.support.project import BIN
from tests.support.task import TASK, check_task, set_task
from tests.support.waiting import wait_until

pytestmark = pytest.mark.real


@pytest.fixture
def socket():
    yield (socket := Socket())
    socket.close()


def test_the_edit_lands_beside_unsaved_text_and_one_undo_removes_it(project, socket):
    def press(keys):
        socket.remote("--remote-send", keys)

    set_task(project)
    project.git("init", "-q")
    configure(project, documented("Without the plugin"))
    environ = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    ready = socket.path.with_name("ready")  # the socket exists before it listens
    options = ("--headless", "--listen", socket.path, "-c", f"call mkdir('{ready}')")
    project.spawn(nvim_program(), *options, "calc.py", env=environ)
    wait_until(ready.exists, "Neovim")
    wait_until(lambda: socket.lua("#vim.lsp.get_clients()"), "the server")

    press(f"O# mine<Esc>:Ask {TASK}<CR>")
    wait_until(lambda: socket.lua("vim.fn.getcmdprompt()").startswith("Type number"), "a prompt")
    press("2<CR>")
    wait_until(lambda: len(project.endpoint.requests) == 4, "the last request")

    check_task(project)
    assert "# mine" in project.sent("tool")[0]
    assert socket.lines("calc.py") == ["# mine", "def add(a, b):", "    return a + b"]
    press("<Esc>u")
    undone = ["# mine", "def add(a, b):", "    return a - b"]
    wait_until(lambda: socket.lines("calc.py") == undone, "only the edit to be undone")
