import json
import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from tests.support.endpoint import Failure, Reply, call
from tests.support.project import BIN
from tests.support.systems import SIGKILL, is_private
from tests.support.task import TASK, check_task, set_task
from tests.support.waiting import processes_in, wait_until


def test_read_change_and_run_the_tests(project):
    set_task(project)
    project.git("init", "-q")
    done = project.nub("-p", TASK, cold=True)
    check_task(project)
    assert (done.returncode, done.stdout) == (0, "Fixed.\n")
    lines = done.stderr.splitlines()
    assert lines[:2] == ['→ read {"path": "calc.py"}', "← read"]
    assert lines[-2:] == ["← bash", "usage: input=40 output=20 cache_read=0"]
    assert project.session_lines[0]["version"] == 1
    assert is_private(project.session_file)
    assert ".nub" not in project.git("status", "--porcelain")


def test_nothing_waits_for_an_answer(project, endpoint):
    project.permit('bash = "ask"')
    endpoint.script([call("bash", command="ls"), call("question", question="Well?")], "ok")
    done = project.nub("-p", "go")
    assert "← bash [error] permission denied: bash requires confirmation ('ask')" in done.stderr
    assert "interactive questions are not supported in this mode" in project.sent("tool")[1]
    assert done.returncode == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, SIGKILL])
def test_no_process_outlives_a_signal(project, endpoint, number):
    endpoint.script(call("bash", command="setsid sleep 600 & sleep 600"), "back")
    running = project.spawn(BIN / "nub", "-p", "go")
    wait_until(lambda: processes_in(project.root).count("sleep 600") == 2, "both to sleep")
    running.send_signal(number)
    errors = running.communicate(timeout=10)[1]
    if number == SIGKILL:
        wait_until(lambda: not processes_in(project.root), "no process")
    else:
        assert (running.returncode, errors.splitlines()[-1]) == (3, b"aborted")
        assert processes_in(project.root) == []

    assert project.nub("resume", "-p", "hi").stdout == "back\n"
    expected = "interrupted, outcome unknown" if number == SIGKILL else "cancelled"
    assert expected in project.sent("tool")[0]


def test_a_hang_up_is_ignored_under_nohup(project, endpoint):
    endpoint.script(call("bash", command="touch began; until [ -e go ]; do sleep 0.01; done"), "ok")
    running = project.spawn("nohup", BIN / "nub", "-p", "go")
    wait_until((project / "began").exists, "the command to begin")
    running.send_signal(signal.SIGHUP)
    project.write("go", "")
    assert running.communicate(timeout=20)[0] == b"ok\n"


def test_a_prompt_that_no_model_takes_is_refused_unstored(project):
    done = project.nub("-p", input="x" * 4_000_001)
    assert (done.returncode, (project / ".nub").exists()) == (2, False)
    assert "over 4,000,000 characters" in done.stderr


def test_piped_input_is_attached_or_is_the_prompt(project, endpoint):
    endpoint.script("ok", "ok")
    project.nub("-p", "--yes", "explain", input="```\nlog\n")
    assert project.sent("user") == ["explain\n\nAttached:\n````\n```\nlog\n````"]
    project.nub("-p", input="just this\n")
    assert project.sent("user") == ["just this"]


def test_an_idle_stdin_does_not_hang_it(project, endpoint):
    endpoint.script("ok")
    assert project.spawn(BIN / "nub", "-p", "hi", stdin=subprocess.PIPE).wait(20) == 0


def test_on_a_terminal_each_line_is_a_message(project, endpoint):
    endpoint.script("one", "two")
    keyboard, terminal = os.openpty()
    running = project.spawn(BIN / "nub", "-p", stdin=terminal)
    os.write(keyboard, b"first\n\nsecond\n\x04")
    assert running.communicate(timeout=20)[0] == b"one\ntwo\n"
    assert project.sent("user") == ["first", "second"]


def test_json_prints_one_event_a_line(project, endpoint):
    endpoint.script(call("glob", pattern="*"), "ok")
    events = list(map(json.loads, project.nub("-p", "go", "--json").stdout.splitlines()))
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert {event["sessionId"] for event in events} == {project.session_file.stem}
    assert "".join(event["text"] for event in events if event["type"] == "text") == "ok"
    assert events[-1]["reason"] == "done"


def test_escape_sequences_stay_text(project, endpoint):
    endpoint.script(Reply("a\x1b[2Jb\x9b", calls=[call("read", path="\x1b]0;x\x07")]), "ok")
    done = project.nub("-p", "go")
    assert done.stdout == "a\\x1b[2Jb\\x9b\nok\n"
    assert "\x1b" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        (["-p", "go"], 1, "no such thing"),
        (["-p"], 2, "there is no prompt"),
        (["-p", "/hlep"], 2, "the nearest is /help"),
        (["-p", "go", "--profile", "x"], 2, 'no profile "x"'),
        (["resume", "-p", "go"], 2, "no sessions"),
    ],
)
def test_each_kind_of_ending_has_its_exit_code(project, endpoint, arguments, status, complaint):
    endpoint.script(Failure(400, {"error": {"message": "no such thing"}}))
    done = project.nub(*arguments)
    assert (done.returncode, done.stdout) == (status, "")
    assert complaint in done.stderr
    assert "Traceback" not in done.stderr


def test_a_key_in_the_environment_is_enough(project, endpoint, monkeypatch):
    (project.home / ".config/nub/config.toml").unlink()
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    endpoint.script("ok")
    done = project.nub("-p", "go")
    assert done.stdout == "ok\n"
    assert "/scripted" in done.stderr


def test_a_plain_answer_loads_nothing_heavy(project, endpoint):
    endpoint.script("ok")
    script = (
        "from nub_lsp.cli.main import main; import sys; main(['-p', 'go']); print(*sys.modules)"
    )
    output = project.spawn(sys.executable, "-c", script, text=True).communicate()[0].split()
    assert output[0] == "ok"
    heavy = {"pygls", "lsprotocol", "mcp", "rich", "prompt_toolkit", "tree_sitter", "rapidfuzz"}
    heavy |= {"click", "pygments", "nub_lsp.agent.commands"}
    heavy |= {"nub_lsp.workspace.review.hunks", "nub_lsp.workspace.search.walk"}
    heavy |= {"nub_lsp.tools.apply_patch", "nub_lsp.tools.mcp.client", "nub_lsp.policy.readers"}
    assert heavy.isdisjoint(output)


def test_a_held_ctrl_c_ends_it_without_a_traceback(project, endpoint):
    endpoint.script(Reply("Never ending", gate=threading.Event()))
    running = project.spawn(BIN / "nub", "-p", "go")
    wait_until(lambda: endpoint.requests, "the request")
    while running.poll() is None:
        running.send_signal(signal.SIGINT)
        time.sleep(0.0002)
    assert (running.returncode, running.stderr.read()) == (3, b"aborted\n")
