"""nub.exe and nub-lsp.exe, from the demo to an editor's whole job."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from nub_lsp.platform.shells import quoted
from tests.support.endpoint import call
from tests.support.project import BIN
from tests.support.task import SOURCE, TASK, check_task, set_task
from tests.support.waiting import until
from tests.support.wire import Wire


def test_the_demo(project):
    done = project.nub("demo")
    assert re.findall("← bash.*", done.stderr) == ["← bash [error] [exit status 1]", "← bash"]
    assert done.returncode == 0


def test_print_mode_with_undo_of_an_edit_and_of_a_command(project, endpoint):
    set_task(project)
    project.write("calc.py", crlf := SOURCE.replace("\n", "\r\n"))
    assert project.nub("-p", TASK).stdout == "Fixed.\n"
    check_task(project)
    assert project.read("calc.py") == crlf.replace("-", "+")

    project.write("move.py", "import os; os.mkdir('sub'); os.rename('calc.py', 'sub/calc.py')")
    endpoint.script(call("bash", command=f"{quoted(sys.executable)} move.py"), "✓ 完了")
    assert project.nub("resume", "-p", "move it", input="piped é").stdout == "✓ 完了\n"
    assert "piped é" in str(project.sent("user")[-1])
    for _ in range(2):
        assert project.nub("resume", "-p", "/undo", "--yes").returncode == 0
    assert project.read("calc.py") == crlf
    assert not (project / "sub").exists()


def test_print_mode_does_not_wait_for_an_idle_pipe(project, endpoint):
    endpoint.script("ok")
    nub = project.spawn(BIN / "nub", "-p", "go", stdin=subprocess.PIPE, text=True)
    assert nub.wait() == 0
    assert "stdin was silent" in nub.stderr.read()


async def test_an_editors_job_is_resumed_and_undone_by_the_next_server(open_editor, project):
    set_task(project)
    editor = await open_editor(plugin={"chat": True, "save": True}, own_process=True)
    editor.open("calc.py").insert(0, "# unsaved\n")
    editor.answers = ["Allow"]
    await editor.ask(TASK)
    check_task(project)
    session = editor.events("turnEnded")[0]["sessionId"]
    await editor.close()

    editor = await open_editor(plugin={"chat": True, "save": True}, own_process=True)
    buffer = editor.open("calc.py")
    editor.answers = ["Undo"]
    await editor.ask("/undo", sessionId=session)
    await until(lambda: buffer.text == "# unsaved\n" + SOURCE, "the old text")


@pytest.mark.parametrize(
    "respell",
    [
        lambda uri: uri[:8] + uri[8].lower() + "%3A" + uri[10:],  # as VS Code
        lambda uri: uri[:8] + uri[8:].upper(),
    ],
)
def test_a_buffer_is_found_however_its_uri_and_its_name_are_spelt(project, endpoint, respell):
    uri = respell(project.write("Src/Main.py", "saved").as_uri())
    (wire := Wire(project)).initialize(rootUri=respell(project.root.as_uri()))
    wire.notify("textDocument/didOpen", textDocument={"uri": uri, "version": 1, "text": "typed"})
    endpoint.script(call("edit", path=r"src\MAIN.py", old_string="typed", new_string="x"), "ok")
    wire.request("nub/prompt", {"text": "go"})
    asked = wire.read(lambda message: message.get("method") == "workspace/applyEdit")
    assert uri in str(asked["params"])
    assert "The user is in Src/Main.py" in project.sent("user")[0]


@pytest.mark.parametrize(
    ("editor", "variable", "name"),
    [
        ("neovim", "LOCALAPPDATA", "nvim-data/site/plugin/nub.lua"),
        ("helix", "APPDATA", "helix/languages.toml"),
        ("emacs", "APPDATA", ".emacs.d/nub.el"),
        ("zed", "APPDATA", "Zed/settings.json"),
    ],
)
def test_a_set_up_goes_to_windowss_folders(project, monkeypatch, editor, variable, name):
    monkeypatch.delenv("HOME")
    assert project.nub("setup", editor, "--yes").returncode == 0
    assert "nub-lsp.exe" in Path(os.environ[variable], name).read_text(encoding="utf-8")


async def test_with_no_model_the_advice_names_windowss_folder(nub, project, bare, monkeypatch):
    (project.home / ".config/nub/config.toml").unlink()
    for name, value in bare.items():
        monkeypatch.setenv(name, value)
    assert r"%APPDATA%\nub\config.toml" in (await nub.attempt("hi")).error
