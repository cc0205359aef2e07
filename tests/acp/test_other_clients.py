import json
import shlex
import subprocess
import sys

import pytest

from nub_lsp.core import jsonc
from nub_lsp.platform.programs import find_program
from tests.support.project import BIN
from tests.support.task import TASK, check_task, set_task
from tests.support.waiting import program


@pytest.mark.real
def test_acpx_does_the_main_job(project):
    acpx = program("acpx", "npm install --global acpx")
    set_task(project)
    agent = shlex.join([str(BIN / "nub"), "acp"])
    options = ["--cwd", project.root, "--approve-all", "--format", "json", "--json-strict"]
    output = subprocess.check_output([acpx, "--agent", agent, *options, "exec", TASK], text=True)
    check_task(project)
    messages = list(map(json.loads, output.splitlines()))
    assert "fs/write_text_file" in [each.get("method") for each in messages]
    (result,) = [each["result"] for each in messages if "stopReason" in (each.get("result") or {})]
    assert (result["stopReason"], result["usage"]["inputTokens"]) == ("end_turn", 40)


def test_the_rest_works_without_the_package(project):
    project.endpoint.script("hello")
    hide_it = "import sys; sys.modules['nub_lsp.acp'] = None"
    code = f"{hide_it}; import nub_lsp.lsp.connection, nub_lsp.__main__"
    run = subprocess.run(
        [sys.executable, "-c", code, "-p", "hi"], cwd=project.root, input=b"", capture_output=True
    )
    assert run.stdout == b"hello\n"


@pytest.mark.parametrize(
    "text",
    [
        '// mine\n{\n  "theme": "a // b", /* } */\n  "list": [1, {},],\n}\n',
        '\ufeff{\r\n  "agent_servers": {\r\n    "other": {"command": "x"} // kept\r\n  }\r\n}',
    ],
)
def test_setup_zed_adds_one_entry_and_can_be_undone(project, text):
    path = project.write(project.home / ".config/zed/settings.json", text)
    assert project.nub("setup", "zed", "--yes").returncode == 0
    entry = jsonc.parse(path.read_text())["agent_servers"]["nub"]
    assert entry == {"type": "custom", "command": find_program("nub-lsp", [BIN]), "args": ["acp"]}
    assert "Nothing needs to change" in project.nub("setup", "zed", "--yes").stdout
    project.nub("setup", "zed", "--undo", "--yes")
    assert path.read_bytes().decode() == text


@pytest.mark.parametrize(("text", "status"), [("", 0), ("// only", 0), ("{", 2), ("[]", 2)])
def test_setup_zed_starts_an_empty_file_and_leaves_a_broken_one(project, text, status):
    path = project.write(project.home / ".config/zed/settings.json", text)
    assert project.nub("setup", "zed", "--yes").returncode == status
    if status:
        assert path.read_text() == text
    else:
        assert "nub" in jsonc.parse(path.read_text())["agent_servers"]
