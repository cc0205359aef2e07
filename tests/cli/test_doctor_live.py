"""`nub doctor --live`, against a scripted model that does or does not do as it is told."""

import base64
import io
import json
import re

import pytest
from PIL import Image

from nub_lsp.cli.doctor.live_report import report_live
from tests.support.endpoint import Failure, Raw, Reply, call
from tests.support.endpoint.chat import chunk

KEY = "sk-0123456789abcdef"
READ_HELLO = call("read", path="hello.py")
READ_BOTH = [call("read", path="left.txt"), call("read", path="./right.txt")]
COLOURS = {(255, 0, 0): "red", (0, 128, 0): "green", (0, 0, 255): "blue", (255, 255, 0): "yellow"}


def repeat_the_result(request):
    gap = b": keep-alive\n\n" * 40_000  # too long for one read, so the pieces arrive apart
    result = request["messages"][-1]["content"]
    return Raw([chunk(content="It holds "), gap, chunk("stop", content=result)])


def name_the_colour(request):
    png = base64.b64decode(re.search(r'base64,([^"]+)', json.dumps(request))[1])
    return COLOURS[Image.open(io.BytesIO(png)).getpixel((0, 0))]


def results(report):
    rows = [line.split("|") for line in report.split("\n") if line.startswith("|")]
    return {row[1].strip(): row[2].strip() for row in rows[2:]}


@pytest.fixture
def examine(nub, capsys):
    async def examine():
        capsys.readouterr()
        status = await report_live(nub.session)
        report = capsys.readouterr().out
        assert status == ("fault" in results(report).values())
        return results(report), report

    return examine


def test_all_holds_and_the_project_is_left_out_of_it(project, endpoint):
    project.write("AGENTS.md", "A private rule.")
    cached = Reply("Two words.", usage=(5000, 5, 4096))
    endpoint.script(READ_HELLO, repeat_the_result, READ_BOTH, cached, name_the_colour)
    done = project.nub("doctor", "--live")
    assert done.stdout.startswith("This spends tokens")
    checks = ["model", "tool call", "tool result", "parallel calls", "streaming", "cache", "image"]
    assert results(done.stdout) == dict.fromkeys([*checks, "usage"], "ok")
    assert (done.returncode, [path.name for path in project.root.iterdir()]) == (0, ["AGENTS.md"])
    assert "private rule" not in json.dumps(endpoint.requests)


async def test_a_model_that_only_talks_passes_nothing(examine, endpoint):
    endpoint.script(*[Raw([chunk("stop", content="red or blue")])] * 3)
    found, _ = await examine()
    assert [check for check in found if found[check] == "ok"] == ["model"]
    assert found["tool call"] == "fault"


async def test_a_model_that_keeps_calling_is_stopped_and_reads_nothing_else(
    examine, project, endpoint
):
    project.write("private.txt", "not for the model")
    stray = [call("read", path=str(project / "private.txt")), call("bash", command="ls")]
    endpoint.script(READ_HELLO, *[stray] * 20)
    found, _ = await examine()
    assert (found["tool result"], found["parallel calls"]) == ("fault", "note")
    assert len(endpoint.requests) == 7
    assert "not for the model" not in json.dumps(endpoint.requests)


async def test_a_refusal_is_shown_as_text_and_without_secrets(
    examine, project, endpoint, monkeypatch
):
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    words = f"no | {KEY}\n<b> \x1b[2J https://me:hunter2@a.test/?key=hunter3"
    endpoint.script(READ_HELLO, Failure(403, {"error": {"message": words}}))
    found, report = await examine()
    assert (found["tool call"], found["tool result"], found["image"]) == ("ok", "fault", "note")
    assert r"no \|" in report
    assert not re.search(rf"{KEY}|hunter|\x1b| <b>", report)


async def test_an_unapproved_endpoint_is_not_contacted(examine, project, endpoint):
    project.write(".nub/config.toml", f'[[endpoint]]\nname = "a"\nbase_url = "{endpoint.url}"')
    found, report = await examine()
    assert (found, "nub trust" in report) == ({"model": "fault"}, True)
    assert (endpoint.requests, endpoint.lookups) == ([], [])
