"""The server at the level of bytes: all that pygls alone gets wrong, and its end."""

import json
import signal
import subprocess
import sys

import pytest

from tests.support.endpoint import Reply, call
from tests.support.project import BIN
from tests.support.systems import SIGKILL
from tests.support.waiting import processes_in, wait_until
from tests.support.wire import Wire

ODD_CAPABILITIES = {
    "general": {"positionEncodings": ["utf-7", "utf-8"]},
    "window": {"showDocument": {}},
    "textDocument": {"publishDiagnostics": {"tagSupport": True}, "semanticTokens": {}},
    "workspace": {"symbol": {"symbolKind": {"valueSet": [99]}}},
}
SPAN = {"start": {"line": 0, "character": -1}, "end": {"line": 0, "character": 2**32 - 1}}


def test_every_message_is_answered_and_the_server_lives(project):
    folders = [{"uri": project.root.as_uri()}]
    wire = Wire(project)
    assert wire.request("nub/state")["error"]["code"] == -32002
    hello = wire.initialize(capabilities=ODD_CAPABILITIES, trace="loud", workspaceFolders=folders)
    assert hello["result"]["capabilities"]["positionEncoding"] == "utf-8"
    for body, code in [
        (b"{", -32700),
        (b"\xff", -32700),
        (b"[]", -32600),
        ({"id": 2, "method": 3}, -32600),
    ]:
        wire.write(body)
        assert wire.read()["error"]["code"] == code
    for method, params, code in [
        ("no/such", {}, -32601),
        ("initialize", {}, -32600),
        ("nub/prompt", {"text": 5}, -32602),
        ("nub/prompt", {"text": " "}, -32602),
        ("nub/prompt", {"text": "x", "sessionId": "../x"}, -32602),
        ("textDocument/codeAction", None, -32602),
        ("workspace/executeCommand", {"command": "nub.nope"}, -32602),
        ("workspace/executeCommand", {"command": "nub.ask", "arguments": [1]}, -32602),
    ]:
        assert wire.request(method, params)["error"]["code"] == code
    for method in ("textDocument/didOpen", "textDocument/didChange", "$/cancelRequest", "no/such"):
        wire.write({"method": method, "params": {"textDocument": 1}})
    for params in ((), ([],), (None,), ({"jsonrpc": "x", "type_name": "a b", "from": 1},)):
        assert wire.request("nub/state", *params)["result"]["status"] == "idle"
    diagnostic = {"range": SPAN, "message": "m", "severity": 0, "tags": [9]}
    document, context = {"uri": (project / "f").as_uri()}, {"diagnostics": [diagnostic, 7]}
    actions = wire.request(
        "textDocument/codeAction", {"textDocument": document, "range": SPAN, "context": context}
    )
    assert "nub: Fix this" in [action["title"] for action in actions["result"]]

    assert wire.request("shutdown") == {"jsonrpc": "2.0", "id": 1, "result": None}
    assert wire.request("nub/state")["error"]["code"] == -32600
    wire.write({"method": "exit"})
    assert wire.process.wait(10) == 0
    assert list(project.root.iterdir()) == []


def test_odd_replies_and_changes_are_understood(project, endpoint):
    (wire := Wire(project)).initialize()
    uri = "file://localhost" + (project / "f").as_uri().removeprefix("file://")
    wire.write(
        {
            "method": "textDocument/didOpen",
            "params": {"textDocument": {"uri": uri, "text": "abc\r\n"}},
        }
    )
    end = {"line": 0, "character": 99}
    change = {"range": {"start": end, "end": end}, "text": "X"}
    params = {"textDocument": {"uri": uri, "version": None}, "contentChanges": [change]}
    wire.write({"method": "textDocument/didChange", "params": params})
    edit = call("edit", path="f", old_string="abcX", new_string="y")
    endpoint.script(call("bash", command="touch x; echo ran"), edit, "ok")
    wire.request("nub/prompt", {"text": "go"})

    asked = wire.read(lambda message: message.get("method") == "window/showMessageRequest")
    wire.write({"id": asked["id"], "result": {"title": "Allow"}, "error": None})
    asked = wire.read(lambda message: message.get("method") == "workspace/applyEdit")
    wire.write({"id": asked["id"], "result": None})
    wire.read(lambda message: "turnEnded" in str(message))
    assert project.sent("tool")[0].startswith("ran")
    assert "the editor refused" in project.sent("tool")[1]


@pytest.mark.parametrize("how", ["eof", "exit", "parent", signal.SIGINT, SIGKILL])
def test_it_ends_with_all_its_children(project, endpoint, how):
    project.permit('bash = "auto"')
    parent = project.spawn(sys.executable, "-c", "input()", stdin=subprocess.PIPE, cwd=project.home)
    (wire := Wire(project)).initialize(processId=parent.pid)
    endpoint.script(call("bash", command="setsid sleep 600 & sleep 600"))
    wire.request("nub/prompt", {"text": "go"})
    wait_until(lambda: processes_in(project.root).count("sleep 600") == 2, "both to sleep")
    {
        "eof": wire.process.stdin.close,
        "exit": lambda: wire.write({"method": "exit"}),
        "parent": lambda: parent.kill() or parent.wait(),
    }.get(how, lambda: wire.process.send_signal(how))()
    assert wire.process.wait(10) != 0
    wait_until(lambda: not processes_in(project.root), "no process")


def test_an_editor_that_stops_reading_does_not_stop_the_turn(project, endpoint):
    (wire := Wire(project)).initialize()
    endpoint.script(Reply("x" * 500_000, calls=[call("write", path="done", content="")]), "ok")
    wire.write({"id": 1, "method": "nub/prompt", "params": {"text": "go"}})
    wait_until((project / "done").exists, "the tool to run")


def test_a_message_far_larger_than_a_pipe_passes_both_ways(project, endpoint):
    (wire := Wire(project)).initialize()
    endpoint.script("ok")
    wire.write({"id": 1, "method": "nub/prompt", "params": {"text": (text := "é" * 300_000)}})
    started = wire.read(lambda message: "turnStarted" in str(message.get("params")))
    assert started["params"]["text"] == text


def test_it_reads_from_a_file_and_writes_to_one(project):
    methods = enumerate(["initialize", "shutdown"])
    bodies = [json.dumps({"id": number, "method": method}) for number, method in methods]
    sent = project.write("in", "".join(f"Content-Length: {len(b)}\r\n\r\n{b}" for b in bodies))
    with sent.open() as stdin, (project / "out").open("w") as stdout:
        assert project.spawn(BIN / "nub-lsp", stdin=stdin, stdout=stdout).wait(10) == 0
    assert project.read("out").count("Content-Length") == 2


def test_a_request_that_is_cancelled_is_still_answered(project):
    (wire := Wire(project)).initialize()
    request = json.dumps({"id": 7, "method": "nub/state"})
    cancel = json.dumps({"method": "$/cancelRequest", "params": {"id": 7}})
    both = "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in (request, cancel))
    wire.process.stdin.write(both.encode())  # at once, so that the request has not yet run
    wire.process.stdin.flush()
    assert wire.read(lambda message: message.get("id") == 7)["error"]["code"] == -32800
