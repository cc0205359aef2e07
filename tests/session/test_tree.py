import json
import re
import signal
from itertools import pairwise

import pytest
from markdown_it import MarkdownIt

from tests.support.endpoint import Reply, call
from tests.support.project import BIN
from tests.support.waiting import wait_until


def resumed(start_agent, name=None):
    nub = start_agent()
    nub.session.switch(name)
    return nub


def test_resume_branch_tree_and_delete_from_the_command_line(project, endpoint):
    endpoint.script("one", "two", "other", "back")
    project.nub("-p", "first")
    (listed,) = json.loads(project.nub("sessions", "--json").stdout)
    assert (listed["title"], listed["nodes"]) == ("first", 3)
    project.nub("resume", listed["id"], "-p", "second", cold=True)
    before = project.session_file.read_bytes()
    project.nub("resume", listed["id"], "--branch", "n3", "-p", "instead")
    assert project.sent()[1:] == ["first", "one", "instead"]
    assert project.session_file.read_bytes().startswith(before)
    assert project.nub("tree", listed["id"]).stdout.split("\n", 1)[1] == (
        "└ n2 user: first\n"
        "  └ n3 assistant: one\n"
        "    ├ n4 user: second\n"
        "    │ └ n5 assistant: two\n"
        "    └ n6 user: instead\n"
        "      └ n7 assistant: other  ← head\n"
    )
    project.nub("resume", "--branch", "n5", "-p", "again")
    assert project.sent("assistant") == ["one", "two"]

    assert project.nub("sessions", "delete", listed["id"]).returncode == 2
    assert project.nub("sessions", "delete", listed["id"], "--yes").returncode == 0
    assert project.nub("sessions").stdout == "no sessions yet\n"


async def test_switching_rewinding_and_deleting(nub, project, start_agent):
    await nub.ask("first", "one")
    first = nub.session.state().session.id
    await nub.ask("/new")
    await nub.ask("elsewhere", "ok")
    assert re.search("elsewhere  ← current\n.*first", await nub.ask("/sessions"))
    await nub.ask(f"/sessions {first}")
    await nub.ask("regretted", "two")
    assert "Taken back: regretted" in await nub.ask("/rewind")
    later = resumed(start_agent, first)
    await later.ask("better", "three")
    assert project.sent()[1:] == ["first", "one", "better"]
    assert await later.ask("/branch") == "n5 assistant: two\nn8 assistant: three  ← head\n"
    assert "no node" in (await later.attempt("/branch n99")).error

    later.person.answers = ["Cancel", "Delete"]
    for count in (2, 1):
        await later.ask(f"/sessions delete {first}")
        assert len(list(project.root.glob(".nub/sessions/*.jsonl"))) == count


async def test_totals_the_model_and_the_profile_come_back(nub, start_agent, endpoint):
    await nub.ask("go", Reply("ok", usage=(100, 7, 40)))
    await nub.ask("/model other")
    await nub.ask("/profile plan")
    later = resumed(start_agent)
    usage = later.session.state().usage
    assert (usage.input, usage.output, usage.cache_read) == (100, 7, 40)
    assert "unknown tool" in (await later.tool("write", path="f", content="")).text
    assert endpoint.requests[-1]["model"] == "other"


async def test_each_request_extends_the_one_before_byte_for_byte(nub, start_agent, project):
    project.write("AGENTS.md", "Old rule.")
    project.write("f", "a\u2028b\u2029c\x85d")
    await nub.ask("go", call("read", path="f"), [call("glob", pattern="*")] * 2, "ok")
    project.write("AGENTS.md", "New rule.")
    project.write(".nub/skills/late/SKILL.md", "---\ndescription: d\n---\n")
    await resumed(start_agent).ask("more", call("read", path="f"), "ok")

    def pieces(body):
        start = body.index(b'"messages":') + len(b'"messages":')
        text = body[start:].decode()
        end = json.JSONDecoder().raw_decode(text.lstrip())[1]
        return text[: end - 1], body[:start] + text[end:].encode()

    requests = list(map(pieces, project.endpoint.bodies))
    assert len(requests) == 5
    for (earlier, earlier_rest), (later, later_rest) in pairwise(requests):
        assert later.startswith(earlier)
        assert later_rest == earlier_rest
    assert "Old rule." in project.sent("system")[0]
    assert "New rule." in project.sent("user")[1]
    assert project.sent("tool")[0] == "1\ta\u2028b\u2029c\x85d"


@pytest.mark.parametrize(
    ("damage", "kept", "warns"),
    [
        (lambda lines: [*lines, b'{"ty'], "a A b B", True),
        (lambda lines: [*lines[:-1], lines[-1].rstrip()], "a A b B", False),
        (lambda lines: [*lines[:3], b"\0\xff junk\n", *lines[4:]], "a b B", True),
        (lambda lines: [*lines[:3], lines[3][:60] + b"\n", *lines[4:]], "a b B", True),
        (lambda lines: [lines[0], b"[]\n", *lines[2:]], "a A b B", True),
        (lambda lines: [b"{\n", *lines[1:]], "a A b B", True),
        (lambda lines: [line.replace(b"\n", b"\r\n") for line in lines], "a A b B", False),
    ],
    ids=["torn", "no-newline", "junk", "cut", "setup", "header", "crlf"],
)
async def test_damage_costs_one_line(nub, start_agent, project, damage, kept, warns):
    await nub.ask("a", "A")
    await nub.ask("b", "B")
    path = project.session_file
    path.write_bytes(b"".join(damage(path.read_bytes().splitlines(keepends=True))))
    second = resumed(start_agent)
    assert ("damaged" in second.notices) == warns
    await second.ask("c", "C")
    await resumed(start_agent).ask("d", "D")
    assert " ".join(project.sent()[1:]).split() == [*kept.split(), "c", "C", "d"]


async def test_a_log_that_ends_at_a_call_does_not_run_it_again(nub, start_agent, project):
    await nub.tool("write", path="f", content="x")
    (project / "f").unlink()
    lines = project.session_file.read_bytes().splitlines(keepends=True)
    project.session_file.write_bytes(b"".join(lines[:-2]))
    await resumed(start_agent).ask("hi", "ok")
    assert project.sent("tool")[0].startswith("interrupted, outcome unknown")
    assert not (project / "f").exists()


def test_a_newer_version_is_refused_by_name_and_untouched(project):
    path = project.write(".nub/sessions/s.jsonl", text := '{"version": 2}\n{"what": 1}')
    done = project.nub("resume", "s", "-p", "hi")
    assert (done.returncode, "version 2" in done.stderr, path.read_text()) == (2, True, text)


def test_a_second_process_is_told(project, endpoint):
    endpoint.script(call("bash", command="touch begun; sleep 600"))
    project.spawn(BIN / "nub", "-p", "go")
    wait_until((project / "begun").exists, "the first to be at work")
    done = project.nub("resume", "-p", "me too")
    assert (done.returncode, "in use by another nub" in done.stderr) == (1, True)
    assert "me too" not in project.session_file.read_text()


def test_with_a_full_disk_no_tool_runs(project, endpoint):
    resource = pytest.importorskip("resource")

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    endpoint.script(call("bash", command="touch ran #" + "x" * 20_000), "ok")
    done = project.nub("-p", "go", preexec_fn=limit)
    assert (done.returncode, "cannot write the session" in done.stderr) == (1, True)
    assert not (project / "ran").exists()
    assert project.nub("resume", "-p", "again").stderr.startswith("usage:")


async def test_listing_reads_only_the_ends_of_each_file(nub, project):
    await nub.ask("go", "ok")
    header, *_, last = project.session_file.read_bytes().splitlines(keepends=True)
    with project.session_file.open("wb") as file:
        file.write(header)
        file.seek(2**36)  # a hole that would take minutes to read
        file.write(b"\n" + last)
    assert "3 nodes  go" in await nub.ask("/sessions")
    project.session_file.unlink()


async def test_an_export_has_diffs_and_keeps_text_as_text(nub, project):
    project.write("f", "a\n")
    hostile = "<script>x</script>\n```\n## User\n![i](http://example.invalid)"
    await nub.ask(hostile, call("edit", path="f", old_string="a", new_string="```<b>"), hostile)
    name = (await nub.ask("/export")).split()[-1]
    assert project.read(name) == project.nub("export").stdout
    html = MarkdownIt().render(project.read(name))
    assert set(re.findall(r"<(\w+)", html)) == {"h1", "h2", "p", "strong", "pre", "code"}
    assert re.findall("<h2>(.*)</h2>", html) == ["User", "Assistant", "Assistant"]
    assert "-a\n+```&lt;b&gt;" in html


async def test_flags_stay_with_the_session(start_agent, endpoint):
    await start_agent(profile="plan", model="other").ask("go", "ok")
    assert (await resumed(start_agent).tool("write", path="f", content="")).is_error
    assert endpoint.requests[-1]["model"] == "other"


async def test_a_session_survives_the_deletion_of_its_folder(start_agent, project):
    project.write("f", "a")
    nub = start_agent(yes=True)
    steps = [call("bash", command=command) for command in ("rm -r .nub", "echo b > f")]
    await nub.ask("go", *steps, "done")
    await nub.ask("/undo")
    await resumed(start_agent).ask("again", "ok")
    assert (project.sent("assistant")[-1], project.read("f")) == ("done", "a")


async def test_a_damaged_line_does_not_join_two_branches(nub, start_agent, project):
    for text, replies in (("a", ["A"]), ("b", ["B"]), ("/rewind", []), ("c", ["C"])):
        await nub.ask(text, *replies)
    data = project.session_file.read_bytes()
    project.session_file.write_bytes(re.sub(rb'{"id":"n[67]"', b"\0\0\0", data))
    await resumed(start_agent).ask("d", "D")
    assert project.sent("assistant") == ["A", "C"]
