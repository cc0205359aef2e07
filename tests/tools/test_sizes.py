"""Large and odd inputs give right results, or a refusal that names the limit."""

import os
import random
import subprocess
import sys
import unicodedata
from itertools import pairwise

import pytest

from nub_lsp.workspace.disk import Disk
from nub_lsp.workspace.text import diff
from nub_lsp.workspace.text.lines import Lines, count_lines, split_lines
from tests.support.endpoint import call
from tests.support.project import BIN

KOREAN = "문서/보고서.txt"


@pytest.mark.parametrize(
    ("on_disk", "asked"),
    [
        (unicodedata.normalize("NFD", KOREAN), KOREAN),
        (KOREAN, unicodedata.normalize("NFD", KOREAN)),
        ("Shot 1.02\u202fPM.txt", "Shot 1.02 PM.txt"),
    ],
)
async def test_names_match_however_they_are_spelt(nub, project, on_disk, asked):
    project.write(on_disk, "a\n")
    assert (await nub.tool("glob", pattern=asked.replace("txt", "*"))).text == on_disk
    assert (await nub.tool("read", path=asked)).text == "1\ta"
    await nub.tool("edit", path=asked, old_string="a", new_string="b")
    assert project.read(on_disk) == "b\n"


async def test_another_spelling_does_not_pass_a_deny_rule(start_agent, project):
    project.write(".nub/config.toml", '[permissions]\ndeny_paths = ["my\u202fkey"]\n')
    project.write("my\u202fkey", "hunter2\n")
    result = await start_agent().tool("read", path="my key")
    assert (result.is_error, "hunter2" in result.text) == (True, False)


@pytest.mark.parametrize(
    ("tool", "arguments", "complaint"),
    [
        ("grep", {"pattern": "(a{60000}){60000}"}, "too large"),
        ("grep", {"pattern": "((a{999}){999}b){999,}"}, "too large"),
        ("grep", {"pattern": "(" * 5000 + ")" * 5000}, "too large"),
        ("glob", {"pattern": "{a,b}" * 40}, "simplify"),
        ("glob", {"pattern": "{1..999999999}"}, "simplify"),
        ("edit", {"old_string": "a", "new_string": "b"}, "matches 6000000 times"),
        ("edit", {"old_string": "a", "new_string": "b", "replace_all": True}, "over 5,000,000"),
        ("edit", {"old_string": "aa", "new_string": "b" * 999, "replace_all": True}, "64 MiB"),
    ],
)
async def test_past_a_limit_is_refused(nub, project, tool, arguments, complaint):
    project.write("f", "a" * 6_000_000)
    assert complaint in (await nub.tool(tool, path="f", **arguments)).text


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this cap")
def test_a_file_too_large_for_the_memory_is_refused(project, endpoint):
    content = b"some text\n" * 6_000_000 + "old 😀\n".encode()
    path = project.write("f", content)
    edit = call("edit", path="f", old_string="old", new_string="new")
    endpoint.script(call("read", path="f", limit=1), edit, "ok")
    nub = project.spawn("sh", "-c", 'ulimit -v 614400; exec "$0" -p go', BIN / "nub")
    assert b"MemoryError" not in nub.communicate()[1]
    assert "too little memory" in project.sent("tool")[-1]
    assert (nub.returncode, path.read_bytes() == content) == (0, True)


@pytest.mark.parametrize("name", ["AGENTS.md", ".nub/skills/big/SKILL.md", ".mcp.json"])
def test_a_huge_file_of_settings_is_left_out_with_a_warning(project, endpoint, name):
    os.truncate(project.write(name, "text\n"), 2**30)
    endpoint.script("ok")
    done = project.nub("-p", "go")
    assert (done.returncode, f"{os.path.normpath(name)} is over" in done.stderr) == (0, True)


@pytest.mark.parametrize("name", [".claude", ".claude/skills", ".claude/skills/s", "AGENTS.md"])
def test_what_cannot_be_read_is_a_warning(project, endpoint, name):
    project.write(".claude/skills/s/SKILL.md", "---\ndescription: d\n---\n")
    project.write("AGENTS.md", "Be brief.\n")
    (project / name).chmod(0)
    endpoint.script(call("grep", pattern="x"), "ok")
    without_privileges = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
    nub = project.spawn(*without_privileges, BIN / "nub", "-p", "go", stderr=subprocess.PIPE)
    said = nub.communicate()[1]
    (project / name).chmod(0o700)
    assert (nub.returncode, "Permission denied" in str(said)) == (0, True)


@pytest.mark.parametrize("with_ripgrep", [True, False])
def test_a_search_names_the_folder_that_it_could_not_enter(project, endpoint, with_ripgrep):
    project.write("open/a", "needle\n")
    closed = project.write("closed/a", "needle\n").parent
    closed.chmod(0)
    only_listable = project.write("listable/a", "needle\n").parent
    only_listable.chmod(0o600)
    endpoint.script([call("grep", pattern="needle"), call("glob", pattern="a")], "ok")
    without_privileges = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
    search_path = [] if with_ripgrep else ["env", "PATH=/nowhere"]
    project.spawn(*without_privileges, *search_path, BIN / "nub", "-p", "go").communicate()
    closed.chmod(0o700)
    only_listable.chmod(0o700)
    warning = "[not searched, as permission was denied: closed, listable]"
    assert project.sent("tool") == [f"open/a:1:needle\n{warning}", f"open/a\n{warning}"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows takes such a name for a missing one")
async def test_a_path_that_cannot_be_looked_at_is_refused_with_the_reason(nub, project):
    project.write("f", "a\n")
    path = "n" * 300  # as in a closed folder, which does not stop a superuser
    calls = (
        call("write", path=path, content="b"),
        call("edit", path=path, old_string="a", new_string="b"),
        call("move", path="f", to=path),
        call("delete", path=path),
        call("grep", path=path, pattern="a"),
    )
    await nub.ask("go", *calls, "ok")
    assert [each.rpartition(": ")[2] for each in project.sent("tool")] == ["File name too long"] * 5


async def test_the_record_of_an_edit_in_a_long_line_is_small(nub, project):
    side = "x" * 500_000
    project.write("f", f"{side}\n{side}old{side}\n")
    result = await nub.tool("edit", path="f", old_string="old", new_string="new")
    assert ("xoldx" in result.diff, "xnewx" in result.diff) == (True, True)
    assert project.session_file.stat().st_size < 20_000
    assert nub.all("changes")[-1].files[0].hunks[0].old == f"{side[:100_000]}…\n"


@pytest.mark.parametrize("ending", ["", "\n"])
async def test_edits_of_a_long_line_leave_the_rest_of_it(nub, project, ending):
    side = "x" * 2_000_000
    project.write("f", f"{side}one{side}{ending}")
    words = pairwise(("one", "two", "three", "four"))
    edits = [call("edit", path="f", old_string=old, new_string=new) for old, new in words]
    await nub.ask("go", call("read", path="f"), *edits, "ok")
    assert project.read("f") == f"{side}four{side}{ending}"


async def test_the_diff_of_a_vast_change_is_cut(nub, project, monkeypatch):
    monkeypatch.setattr("nub_lsp.workspace.text.unified.MAX_WHOLE", 1_000)
    project.write("f", "old\n" * 500)
    await nub.tool("edit", path="f", old_string="old", new_string="new", replace_all=True)
    shown = await nub.ask("/diff")
    assert (len(shown) < 1_100, "the rest of this diff is left out" in shown) == (True, True)


async def test_a_plugin_gets_the_first_old_lines_of_a_vast_change_and_their_count(nub, project):
    project.write("f", "an old row\n" * 20_000 + "kept\n" + "old too\n")
    await nub.tool("edit", path="f", old_string="old", new_string="new", replace_all=True)
    vast, small = nub.all("changes")[-1].files[0].hunks
    assert (len(vast.old), vast.old_count, vast.count) == (100_002, 20_000, 20_000)
    assert (small.old, small.old_count) == ("old too\n", None)


@pytest.mark.parametrize("line", [1_998, 1_999, 2_000, 4_497])
async def test_a_patch_finds_its_lines_anywhere_in_a_long_file(nub, project, line):
    before = "".join(f"{number}\n" for number in range(4_500))
    project.write("f", before)
    chunk = f"@@\n {line}\n-{line + 1}\n+new\n {line + 2}\n"
    await nub.tool(
        "apply_patch", input=f"*** Begin Patch\n*** Update File: f\n{chunk}*** End Patch"
    )
    assert project.read("f") == before.replace(f"\n{line + 1}\n", "\nnew\n")


async def test_with_many_files_no_mark_and_no_news_is_lost(start_agent, project, endpoint):
    nub = start_agent()
    writes = [call("write", path=f"f{n}", content="a\n") for n in range(130)]
    await nub.ask("go", writes, "done")
    announced = [event for event in nub.events if event.type == "changes"]
    assert len(announced[-1].files) == 130
    project.write("f0", "typed\n")
    await nub.ask("more", "done")
    assert "+typed" in project.session_file.read_text()


@pytest.mark.parametrize("seed", range(5))
def test_changes_found_in_windows_lead_from_one_text_to_the_other(monkeypatch, seed):
    monkeypatch.setattr(diff, "WINDOW_LINES", 4)
    chance = random.Random(seed)
    for _ in range(300):
        old, new = ("".join(chance.choices("ab\n\n", k=chance.randrange(80))) for _ in range(2))
        lines = split_lines(old)
        for change in reversed(diff.changed_lines(old, new, most=chance.randrange(1, 9))):
            replaced = "".join(lines[change.start : change.end])
            assert Lines(old).between(change.start, change.end) == replaced
            lines[change.start : change.end] = split_lines(change.text)
        assert lines == split_lines(new)


def test_lines_are_counted_and_found_across_blocks(monkeypatch):
    monkeypatch.setattr("nub_lsp.workspace.text.lines._BLOCK", 3)
    monkeypatch.setattr("nub_lsp.workspace.text.lines._COUNTED_AT_ONCE", 3)
    chance = random.Random(1)
    for _ in range(300):
        text = "".join(chance.choices("aaa\n", k=chance.randrange(40)))
        lines = Lines(text)
        assert [lines.between(n, n + 1) for n in range(len(lines))] == split_lines(text)
        start, end = sorted(chance.choices(range(40), k=2))
        assert count_lines(text, start, end) == len(split_lines(text[start:end]))


@pytest.mark.parametrize("size", [2**19, 2**19 + 1])
async def test_a_large_file_that_changed_at_its_end_is_not_replaced(project, size):
    old = b"a" * size
    for now in (old + b"b", old[:-1], old[:-1] + b"b"):
        assert not await Disk().replace(project.write("f", now), old, b"new")
    assert await Disk().replace(project.write("f", old), old, b"new")


@pytest.mark.parametrize("name", [".gitignore", "a/b/.ignore", "a/.gitignore", ".git/info/exclude"])
async def test_a_huge_ignore_file_stops_searches_but_no_command(start_agent, project, name):
    project.permit('bash = "auto"')
    project.write("f.py", "x = 1\n")
    project.write(".nub/REPOMAP.md", "<!-- sources: 0 -->\nf.py: x\n")
    huge = project.write(name, "")
    os.truncate(huge, 5 * 2**20)
    nub = start_agent()
    assert (await nub.tool("glob", pattern="*.py")).text == f"{huge} is over 1 MiB; shorten it"
    assert (await nub.tool("read", path="g.py")).text == "g.py does not exist; try glob"
    await nub.tool("bash", command=f"rm {name}")
    assert f"/undo will not cover what commands change: {huge} is over" in nub.notices
    assert (await nub.tool("glob", pattern="*.py")).text == "f.py"


@pytest.mark.parametrize("name", [".config/git/ignore", "named"])
async def test_the_users_own_ignore_file_has_the_same_limit(nub, project, home, monkeypatch, name):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / ".config"))
    if name == "named":
        project.git("config", "--file", home / ".gitconfig", "core.excludesFile", "~/named")
    huge = project.write(home / name, "")
    os.truncate(huge, 5 * 2**20)
    assert (await nub.tool("glob", pattern="*.py")).text == f"{huge} is over 1 MiB; shorten it"


async def test_an_ignore_file_may_list_many_names_but_not_as_many_patterns(nub, project):
    project.write("f.py", "x = 1\n")
    project.write("a/.gitignore", "".join(f"data/{n}.png\n" for n in range(20_001)))
    assert (await nub.tool("glob", pattern="*.py")).text == "f.py"
    project.write("a/.gitignore", "".join(f"{n}*\n" for n in range(20_001)))
    assert "has over 20,000 wildcards" in (await nub.tool("glob", pattern="*.py")).text


@pytest.mark.skipif(sys.platform != "linux", reason="it needs a named pipe")
async def test_a_search_does_not_wait_for_an_ignore_file_that_never_ends(nub, project):
    os.mkfifo(project.write("a/f", "x\n").with_name(".gitignore"))
    assert (await nub.tool("grep", pattern="x")).text == "a/f:1:x"
