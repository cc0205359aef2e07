"""Commands in cmd.exe and in Git's bash, job objects, and programs that are batch files."""

import json
import os
import re
import sys
from itertools import count
from pathlib import Path

import psutil
import pytest

from nub_lsp.cli.doctor.checks import doctor
from nub_lsp.core.errors import ToolError
from nub_lsp.platform.processes import run_to_end
from nub_lsp.platform.programs import installed
from nub_lsp.platform.shells import quoted
from nub_lsp.workspace.shell.shell import Launch, Shell
from tests.support.endpoint import call
from tests.support.project import BIN
from tests.support.waiting import until, wait_until
from tests.support.wire import Wire

# It starts a detached copy of itself, which notes its process id and sleeps.
DAEMON = """
import os, subprocess, sys, time
from pathlib import Path
if sys.argv[1] == "child":
    Path("pid").write_text(str(os.getpid()))
else:
    flags = subprocess.DETACHED_PROCESS | subprocess.CREATE_NEW_PROCESS_GROUP
    subprocess.Popen([sys.executable, __file__, "child"], creationflags=flags)
if sys.argv[1] != "leave":
    time.sleep(600)
"""


def python(arguments):
    return f"{quoted(sys.executable)} {arguments}"


@pytest.fixture
def no_bash(monkeypatch, tmp_path):
    folders = [folder for folder in os.get_exec_path() if "git" not in folder.lower()]
    monkeypatch.setenv("PATH", os.pathsep.join(folders))
    monkeypatch.setenv("PROGRAMFILES", str(tmp_path))


@pytest.mark.usefixtures("no_bash")
async def test_without_bash_the_model_is_told_and_every_command_asks(nub, project):
    project.permit('allow_bash = ["echo *"]')
    project.write("ls.bat", "@echo changed> made")
    nub.person.answers = ["Allow", "Allow"]
    assert (await nub.tool("bash", command='echo "a b" && exit 3')).text.endswith("status 3]")
    await nub.tool("bash", command="ls")
    assert [prompt.choices for prompt in nub.person.asked] == [("Deny", "Allow")] * 2
    assert "cmd.exe" in project.sent("system")[0]
    nub.person.answers = ["Undo"]
    await nub.ask("/undo")
    assert not (project / "made").exists()


@pytest.mark.usefixtures("no_bash")
async def test_cmd_gets_no_second_line_that_it_would_drop(start_agent):
    ran = await start_agent(yes=True).tool("bash", command="echo a\necho b")
    assert "only the first line" in ran.text


async def test_output_in_the_consoles_code_page_is_readable(start_agent, project):
    project.write("say.py", "import os; os.write(1, 'café\\r\\n'.encode('oem')); print('naïve ✓')")
    ran = await start_agent(yes=True).tool("bash", command=python("say.py"))
    assert ran.text == "café\nnaïve ✓\n[exit status 0]"


async def test_lines_in_utf16_are_not_taken_for_a_progress_bar(start_agent, project):
    project.write("say.py", "import os; os.write(1, 'one\\r\\ntwo\\r\\n'.encode('utf-16-le'))")
    ran = await start_agent(yes=True).tool("bash", command=python("say.py"))
    assert re.findall("[a-z]", ran.text)[:6] == list("onetwo")


async def test_what_a_command_leaves_running_becomes_a_job(start_agent, project):
    project.write("daemon.py", DAEMON)
    nub = start_agent(yes=True)
    assert "is job 1" in (await nub.tool("bash", command=python("daemon.py leave"))).text
    daemon = psutil.Process(int(await until(lambda: project.peek("pid"), "the daemon")))
    await nub.tool("job", id=1, stop=True)
    await until(lambda: not daemon.is_running(), "its end")


@pytest.mark.parametrize("how", ["killed", "eof", "editor ends"])
def test_a_detached_grandchild_ends_with_the_server(project, endpoint, how):
    project.permit('bash = "auto"')
    project.write("daemon.py", DAEMON)
    editor = project.spawn(sys.executable, "-c", "import time; time.sleep(600)")
    (wire := Wire(project, BIN / "nub-lsp")).initialize(processId=editor.pid)
    endpoint.script(call("bash", command=python("daemon.py stay")))
    wire.request("nub/prompt", {"text": "go"})
    daemon = psutil.Process(int(wait_until(lambda: project.peek("pid"), "the daemon")))
    launcher = psutil.Process(wire.process.pid)
    server = launcher.children()[0]
    {"killed": server.kill, "eof": wire.process.stdin.close, "editor ends": editor.kill}[how]()
    wire.process.wait()
    wait_until(lambda: not daemon.is_running(), "the daemon's end")


async def test_a_batch_file_gets_its_arguments_as_they_are(project):
    project.write("show.py", "import json, sys; print(json.dumps(sys.argv[1:]))")
    project.write("my tools/show.cmd", f'@"{sys.executable}" show.py %*\r\n')
    arguments = ["-y", "a b", "x&y", "a|b>c", "dir\\", "a dir\\", "", "é"]
    _, output = await run_to_end(["my tools/show", *arguments], project.root)
    assert json.loads(output) == arguments


async def test_an_mcp_server_can_be_a_cmd_file_on_the_path(start_agent, project, monkeypatch):
    server = Path(__file__).parents[2] / "mcp_servers/plain.py"
    project.write(project.home / "bin/npx", "#!/bin/sh\n")
    project.write(project.home / "bin/npx.cmd", f'@"{sys.executable}" %*\r\n')
    monkeypatch.setenv("PATH", str(project.home / "bin"), prepend=os.pathsep)
    project.configure(f"[[mcp]]\nname = 'plain'\ncommand = 'npx'\nargs = ['{server}']")
    nub = start_agent(yes=True)
    await nub.ask("go", "ok")
    assert "mcp__plain" in str(project.endpoint.requests[-1]["tools"])


def test_a_program_in_the_working_folder_is_not_taken_for_an_installed_one(project, monkeypatch):
    project.write("only-here.exe", "")
    monkeypatch.chdir(project.root)
    assert installed("only-here") is None


@pytest.mark.usefixtures("no_bash")
async def test_cmd_does_not_start_above_a_working_folder_that_is_gone(start_agent, project):
    project.write(".git/HEAD", "")
    (folder := project / "sub").mkdir()
    nub = start_agent(yes=True, cwd=folder)
    await nub.ask("hi", "ok")
    folder.rmdir()
    assert "no longer exists" in (await nub.tool("bash", command="echo x> made")).text
    assert {path.name for path in project.root.iterdir()} == {".git", ".nub"}


@pytest.mark.usefixtures("no_bash")
async def test_cmd_is_not_started_on_a_share_which_it_would_leave_for_windowss_folder(tmp_path):
    launch = Launch(Path(r"\\localhost\share\project"), os.environ, tmp_path, keys=())
    with pytest.raises(ToolError, match="install Git"):
        await Shell(count()).start("echo x", launch)


@pytest.mark.usefixtures("no_bash")
async def test_the_doctor_says_that_bash_is_missing(nub, endpoint, capsys):
    endpoint.script(call("ping", text="ok"))
    assert await doctor(nub.session) == 0
    assert "install Git for Windows" in capsys.readouterr().out
