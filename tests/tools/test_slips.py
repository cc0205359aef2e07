"""What a model gets wrong without harm costs it no step, and what it is told is plain."""

import json
import random
import sys
from datetime import date

import pytest

from nub_lsp.workspace.shell import plain_text
from tests.support.endpoint import call

PYTHON = sys.executable
DOUBT = "[a command before `head` ended with status 1, perhaps only as it was cut short]"


async def test_an_unknown_argument_is_ignored_with_a_note(start_agent):
    nub = start_agent(yes=True)
    result = await nub.tool("bash", command="echo hi", description="Greet")
    assert (result.is_error, result.text) == (
        False,
        "hi\n[exit status 0]\n[ignored, as bash has no such argument: `description`]",
    )


@pytest.mark.parametrize(
    ("tool", "unknown"),
    [
        *(("edit", name) for name in ("replaceAll", "replace_al", "all", "dry_run")),
        *(("bash", name) for name in ("run_in_background", "timeout_ms", "timout", "workdir")),
    ],
)
async def test_an_argument_that_may_change_the_result_is_refused(nub, project, tool, unknown):
    project.write("f", "a\n")
    arguments = {
        "edit": {"path": "f", "old_string": "a", "new_string": "b"},
        "bash": {"command": "echo b > f"},
    }
    result = await nub.tool(tool, **arguments[tool], **{unknown: True})
    assert f"`{unknown}` is not an argument" in result.text
    assert project.read("f") == "a\n"


async def test_grep_takes_the_arguments_that_other_agents_teach(nub, project):
    project.write("a.py", "Needle\n")
    project.write("b.txt", "needle\n")
    habits = {"output_mode": "files_with_matches", "-i": True, "include": "*.py"}
    assert (await nub.tool("grep", pattern="needle", **habits)).text == "a.py"


async def test_other_tools_take_the_names_that_other_agents_teach(nub, project):
    await nub.tool("write", file_path="f", content="a")
    await nub.tool("edit", filePath="f", old_string="a", new_string="b")
    assert (await nub.tool("read", file_path="f")).text == "1\tb"
    assert (await nub.tool("read", path="f", file_path="other")).text.startswith("1\tb")
    assert (await nub.tool("todo", todos=["look"])).text == "0 of 1 done"


async def test_a_list_may_come_as_json_text(nub):
    items = json.dumps([{"content": "look", "status": "completed"}, "mend"])
    assert (await nub.tool("todo", items=items)).text == "1 of 2 done"
    assert "should be a list" in (await nub.tool("todo", items="look, mend")).text


@pytest.mark.parametrize("content", [{"név": [1, None]}, [{"a": 1}]])
async def test_json_may_be_written_as_an_object(nub, project, content):
    await nub.tool("write", path="a.json", content=content)
    assert json.loads(project.read("a.json")) == content
    assert (await nub.tool("write", path="a.txt", content=["a", "b"])).is_error


async def test_progress_bars_leave_their_last_frame_and_the_warning(nub, project):
    bar = "".join(f"\r\x1b[32m{number}/1500\x1b[0m {'#' * 60}" for number in range(1, 1501))
    project.write("log", f"{bar}\n\x1b[1;33mwarning:\x1b[0m disk is slow\r\n{bar}")
    last = f"1500/1500 {'#' * 60} [1499 overwritten frames left out]"
    result = await nub.tool("bash", command="cat log")
    assert result.text == f"{last}\nwarning: disk is slow\n{last}\n[exit status 0]"


async def test_bars_of_several_lines_leave_their_last_frame_too(nub, project):
    frames = [f"a {number}%\nb {number}%" for number in range(101)]
    frames[50] = f"warning: slow\n{frames[50]}"
    project.write("log", "start\n" + "\r\x1b[2K\x1b[1A\x1b[2K".join(frames) + "\nend\n")
    result = await nub.tool("bash", command="cat log")
    assert result.text == "start\nwarning: slow\na 100%\nb 100%\nend\n[exit status 0]"


def test_plain_text_does_not_depend_on_how_the_output_is_cut():
    raw = (
        b"\x1b]8;;http://x\x1b\\link\x1b]8;;\x07\n\x1b[2K\x1b[1Gone\x1b[2K\x1b[1Gtwo\r\r\n"
        b"spin |\x08/\x08ok\n\n  \x1b(Bkept\tas is \n50%\r    \r"
    )
    chance = random.Random(0)
    for _ in range(200):
        plain = plain_text.PlainText()
        cuts = sorted(chance.choices(range(len(raw)), k=6))
        chunks = [raw[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        text = b"".join(map(plain.feed, chunks)) + plain.flush()
        assert text == b"link\ntwo\nspin ok\n\n  kept\tas is \n50%"


@pytest.mark.parametrize(
    ("command", "output", "hidden"),
    [
        ("(echo failed; exit 3) 2>&1 | tail -20", "failed", 3),
        ("(exit 3) | cat | cat; echo after $?", "after 0", 3),
        ("(printf short; exit 2) | head -5", "short", 2),
        ("set -eu; false | cat && echo went on", "went on", 1),
        ("yes | head -1", "y", None),
        (f"{PYTHON} -c 'while True: print(1)' 2>&1 | head -n 2", f"1\n1\n{DOUBT}", None),
        ("(echo fatal >&2; exit 1) | head -1", f"fatal\n{DOUBT}", None),
        ("(exit 3) | tail -2; yes | head -1", "y", 3),
        ("(echo a; exit 1) | head -1 && (exit 3) | cat", "a", 3),
        ("(echo a; exit 1) | head -1; echo b | cat | cat -u", f"a\nb\n{DOUBT}", None),
        ("false | head -2; seq 2", f"1\n2\n{DOUBT}", None),
        ("true | true; echo last; echo $_ ${PIPESTATUS[*]}", "last\nlast 0", None),
        ("false | true; echo ${PIPESTATUS[*]}", "1 0", 1),
        ("cat <<'E' | cat\na | b\nE\nset -x; exec echo c", "a | b\n+ exec echo c\nc", None),
        ("echo a | cat; false || echo b", "a\nb", None),
    ],
)
async def test_a_failure_inside_a_pipeline_shows(start_agent, command, output, hidden):
    result = await start_agent(yes=True).tool("bash", command=command)
    text, _, status = result.text.rpartition("\n")
    assert (text, result.is_error) == (output, bool(hidden))
    assert f"failed with exit status {hidden}" in status if hidden else status == "[exit status 0]"


async def test_a_checks_status_stays_the_shells(nub, project):
    project.configure('[[check]]\nrun = "false | cat"')
    await nub.ask("go", call("write", path="f", content="a"), "ok")
    assert "PASS false | cat" in nub.notices


async def test_the_model_is_told_the_date_and_the_branch_when_they_are_news(nub, project, endpoint):
    project.git("init", "-q", "-b", "first")
    await nub.ask("one", "ok")
    await nub.ask("two", "ok")
    project.git("switch", "-qc", "second")
    project.write(".git/MERGE_HEAD", "")
    await nub.ask("three", "ok")
    system, *messages = [each["content"] for each in json.loads(endpoint.bodies[-1])["messages"]]
    today = f"Today is {date.today():%A, %Y-%m-%d}."
    assert messages[::2] == [
        f"one\n\n[{today} Git is on the branch first.]",
        "two",
        f"three\n\n[{today} Git is on the branch second, in the middle of a merge.]",
    ]
    assert (today in system, system) == (False, project.sent("system", request=0)[0])


@pytest.mark.parametrize("patch", ["true", "false"])
async def test_the_system_prompt_and_the_tools_stay_under_8000_bytes(nub, project, patch):
    project.configure(caps=f"patch = {patch}")
    await nub.ask("go", "ok")
    (system,) = project.sent("system")
    tools = json.dumps(project.endpoint.requests[0]["tools"], separators=(",", ":"))
    assert "a script is fine" in system
    assert len(system.encode()) + len(tools) < 8_000
