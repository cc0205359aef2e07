import os
import re
import shutil
import signal
import socket
import sys
from pathlib import Path

import pytest

import nub_lsp
from tests.support.endpoint import Reply, call
from tests.support.waiting import processes_in, wait_until

pytestmark = pytest.mark.real


def test_no_color_turns_colours_off(start, project, endpoint):
    project.permit('edit = "ask"')
    chat = start(environ={"NO_COLOR": "1"})
    code = "`a`\n\n```python\nimport os\n```"
    endpoint.script(Reply(code, calls=[call("write", path="a", content="new\n")]))
    chat.send("go")
    chat.see("permission required")
    chat.type("/comp")
    chat.see("/compact")
    assert "+new" in chat.screen()
    styles = ";".join(re.findall(r"\x1b\[([\d;]*)m", chat.screen("-e")))
    assert set(styles.split(";")) <= {"0", "1", "2", "7", "22", "27", "39", "49"}


def test_the_chat_fits_a_narrow_terminal(start, project, endpoint):
    chat = start(columns=24, rows=14)
    table = "| name | use |\n|-|-|\n| abcdefghijklmnopqrstuvwxyz | 漢字漢字漢字 |"
    endpoint.script(
        Reply(table, calls=[call("bash", command="touch made-in-a-narrow-place")]), "fin"
    )
    chat.send("go")
    for text in ("permission required", "y: Allow", "a: Always allow", "tokens: 15 (cached: 0)"):
        chat.see(text)
    assert "xyz" in chat.everything
    assert chat.screen("-J", "-S", "-").split() == chat.everything.split()  # no row overflowed
    chat.press("y")
    chat.see("fin")
    assert (project / "made-in-a-narrow-place").exists()
    chat.send("/tree")
    chat.see("← head")


@pytest.mark.parametrize(
    ("command", "reason"),
    [("nub | cat", "the output is not a terminal"), ("TERM=dumb nub", "cannot move its cursor")],
)
def test_without_a_screen_each_line_is_a_message(start, endpoint, command, reason):
    endpoint.script("a plain reply")
    chat = start("sh", "-c", command, ready=reason)
    chat.send("hi")
    chat.see("a plain reply")


def test_without_a_terminal_the_input_is_the_prompt(project, endpoint):
    endpoint.script("a plain reply")
    done = project.nub(input="hi", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    assert done.stdout == "a plain reply\n"
    assert "nub_lsp.cli.printer" in done.stderr
    assert not re.search(r"\| +(nub_lsp\.cli\.chat|prompt_toolkit|rich)\b", done.stderr)
    assert project.nub().returncode == 2


def test_the_chat_can_be_removed(start, tmp_path, endpoint):
    copy = tmp_path / "site" / "nub_lsp"
    shutil.copytree(Path(nub_lsp.__file__).parent, copy)
    shutil.rmtree(copy / "cli" / "chat")
    endpoint.script("a plain reply")
    environ = {"PYTHONPATH": str(copy.parent)}
    chat = start(sys.executable, "-m", "nub_lsp", environ=environ, ready="chat is not installed")
    chat.send("hi")
    chat.see("a plain reply")


def test_with_no_model_it_says_how_to_get_one(start, home):
    (home / ".config/nub/config.toml").unlink()
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{unused.getsockname()[1]}"
        environ = dict.fromkeys(("OLLAMA_HOST", "LLAMACPP_HOST", "LMSTUDIO_HOST"), address)
        chat = start(environ=environ, ready="nub setup local")
        chat.see("Enter leaves")
        chat.press("Enter")
        chat.ends_with(2)


@pytest.mark.parametrize("ending", ["signal", "hang-up"])
def test_an_abrupt_end_leaves_no_process(start, project, endpoint, ending):
    chat = start("nub", "--yes")
    endpoint.script(call("bash", command="sleep 600; true"))
    chat.send("go")
    wait_until(lambda: "sleep 600" in processes_in(project.root), "the command")
    if ending == "signal":
        os.kill(chat.pid, signal.SIGTERM)
        chat.ends_with(3)
    else:
        chat.tmux("new-window", "-c", "/", "cat", ";", "kill-window", "-t", ":0")
    wait_until(lambda: not processes_in(project.root), "no process")
    result, ending = project.session_lines[-2:]
    assert "cancelled" in result["message"]["text"]
    assert ending["ending"]["reason"] == "cancelled"
