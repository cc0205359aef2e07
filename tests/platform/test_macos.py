"""How nub ends processes on macOS. On Linux the keeper is kept from adopting orphans."""

import sys

import psutil
import pytest

from tests.support.endpoint import call
from tests.support.systems import posix_only
from tests.support.waiting import processes_in, until, wait_until

pytestmark = posix_only

NUB_AS_ON_A_MAC = """
import sys
from nub_lsp.cli.main import main
from nub_lsp.platform.posix import process_tree
process_tree.CAN_ADOPT_ORPHANS = False
sys.exit(main(sys.argv[1:]))
"""
SLEEP_APART = 'import os; os.setsid(); os.execlp("sleep", "sleep", "600")'
IN_OWN_SESSION = f"{sys.executable} -c '{SLEEP_APART}'"


@pytest.fixture
def no_adoption(project, monkeypatch):
    monkeypatch.setattr("nub_lsp.platform.posix.process_tree.CAN_ADOPT_ORPHANS", False)
    project.permit('bash = "auto"')


@pytest.mark.usefixtures("no_adoption")
@pytest.mark.parametrize("command", ["sleep 600 &", "set -m; sleep 600 >/dev/null 2>&1 &"])
async def test_what_a_command_leaves_running_becomes_a_job(nub, project, command):
    assert "is job 1" in (await nub.tool("bash", command=command)).text
    await until(lambda: "sleep 600" in processes_in(project.root), "it to run on")
    await nub.tool("job", id=1, stop=True)
    assert processes_in(project.root) == []


@pytest.mark.usefixtures("no_adoption")
async def test_a_job_ends_with_its_last_process(nub, project):
    await nub.tool("bash", command="(until [ -e go ]; do sleep 0.05; done; echo bye) &")
    project.write("go", "")
    text = (await nub.tool("job", id=1, until="never", timeout=20)).text
    assert text.startswith("bye")
    assert "running" not in text
    assert processes_in(project.root) == []


def test_a_child_in_its_own_session_ends_when_nub_is_killed(project, endpoint):
    endpoint.script(call("bash", command=f"trap '' TERM; {IN_OWN_SESSION} & sleep 600"))
    nub = project.spawn(sys.executable, "-c", NUB_AS_ON_A_MAC, "-p", "go")
    wait_until(lambda: processes_in(project.root).count("sleep 600") == 2, "both to sleep")
    nub.kill()
    wait_until(lambda: not processes_in(project.root), "every process to end")


def test_a_daemon_that_escapes_with_the_pipe_does_not_spoil_the_exit(project, endpoint):
    escape = f"({IN_OWN_SESSION} & echo $! >pid); until ps -p $(cat pid) -o args= | grep -q ^sleep"
    endpoint.script(call("bash", command=f"{escape}; do sleep 0.01; done"), "ok")
    nub = project.spawn(sys.executable, "-c", NUB_AS_ON_A_MAC, "-p", "go", text=True)
    try:
        output, errors = nub.communicate()
    finally:
        psutil.Process(int(project.read("pid"))).kill()
    assert (output, nub.returncode) == ("ok\n", 0)
    assert "Traceback" not in errors
