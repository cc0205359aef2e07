"""`/review` sends every change, or names what it leaves out."""

import pytest

from nub_lsp.workspace.git import Heads, committed_files
from tests.support.endpoint import Failure, Reply, call

FAILURE = Failure(400, {"error": {"message": "no luck"}})


@pytest.fixture(autouse=True)
def repository(project):
    project.git("init", "-q")


@pytest.mark.parametrize(("files", "lines"), [(30, 100), (1, 3000)])
async def test_a_large_review_is_done_in_parts(nub, project, files, lines):
    project.configure(caps="max_context = 1000000")
    for file in range(files):
        project.write(f"f{file}.py", "".join(f"v{file}_{n} = {'1' * 60}\n" for n in range(lines)))
    await nub.ask("/review", "f0.py:1: first", "f0.py:2: second")
    sent = str(project.sent("user"))
    assert "part 2 of 2" in sent
    assert sent.count("1" * 60) == files * lines
    findings = [event for event in nub.events if hasattr(event, "findings")][-1].findings
    assert [each.message for each in findings] == ["first", "second"]


async def test_what_is_left_out_is_named(nub, project):
    project.write("image.bin", b"\0\1\2")
    project.write("bundle.js", "x" * 200_000)
    project.write(".env", "A=1")
    assert "no other" in await nub.ask("/review")
    assert all(name in nub.notices for name in ("image.bin", "bundle.js", ".env"))


def test_the_head_of_a_worktree_is_found_in_its_repositorys_records(project):
    project.git("commit", "-q", "--allow-empty", "-m", "first")
    project.git("worktree", "add", "-q", "tree")
    project.git("-C", "tree", "commit", "-q", "--allow-empty", "-m", "second")
    assert Heads().in_folder(project / "tree") == project.git("rev-parse", "tree").strip()
    project.write(".git/worktrees/tree/commondir", "\0damaged")
    assert Heads().in_folder(project / "tree") == ""


async def test_a_file_that_was_too_large_when_committed_is_not_read(nub, project, monkeypatch):
    monkeypatch.setattr("nub_lsp.workspace.git.MAX_FILE_BYTES", 100)
    monkeypatch.setattr("nub_lsp.workspace.git.SKIPPED_AT_ONCE", 7)
    paths = [project.write("large", "a\n" * 51), project.write("small", "b\n" * 50)]
    project.git("add", "large", "small")
    project.git("commit", "-qm", "first")
    assert await committed_files(paths, Heads()) == {paths[1]: b"b\n" * 50}
    project.write("large", "a\n")
    await nub.ask("/review")
    assert "not reviewed: large (its committed version is over" in nub.notices


async def test_a_project_below_the_repositorys_root_is_reviewed(start_agent, project):
    project.write("app/.nub/config.toml", "")
    project.write("app/a.py", "changed = 1\n")
    await start_agent(cwd=project / "app").ask("/review", "no findings")
    assert "+changed = 1" in str(project.sent("user"))


def findings(nub):
    return [(each.line, each.message) for each in nub.all("changes")[-1].findings]


@pytest.mark.parametrize(
    "answer",
    [
        "In c.py:2: wrong",
        "**c.py**, line 2: wrong",
        "1. `c.py` (line 2) — wrong",
        "- **c.py:2-3** wrong",
    ],
)
async def test_a_finding_in_the_answer_is_read_in_its_usual_wordings(nub, project, answer):
    project.write("c.py", "a\nb\nc\n")
    await nub.ask("/review", answer)
    assert findings(nub) == [(1, "wrong")]


async def test_the_tool_for_findings_is_offered_only_in_a_review(nub, project, endpoint):
    project.write("c.py", "a\nb\n")
    calls = [call("report_finding", path="c.py", line=line, message="wrong") for line in (2, 9)]
    assert await nub.ask("/review", calls, "One fault.") == "One fault.c.py:2: wrong\n"
    assert "ends at line 2" in project.sent("tool")[-1]
    assert findings(nub) == [(1, "wrong")]
    await nub.ask("next", "ok")
    offered = ["report_finding" in str(request["tools"]) for request in endpoint.requests]
    assert offered == [True, True, False]


def test_print_mode_prints_each_finding_on_a_line(project, endpoint):
    project.write("c.py", "a\nb\n")
    endpoint.script(call("report_finding", path="c.py", line=2, message="so\nwrong"), "One fault.")
    assert "c.py:2: so wrong" in project.nub("-p", "/review").stdout.splitlines()


async def test_a_branch_is_reviewed_from_where_it_left_the_other(nub, project):
    def commit(name, text):
        project.write(name, text)
        project.git("add", name)
        project.git("commit", "-qm", name)

    project.git("checkout", "-qb", "trunk")
    commit("a.py", "old = 1\n")
    project.git("branch", "feature")
    commit("later.py", "only_on_trunk = 1\n")
    project.git("checkout", "-q", "feature")
    assert "no changes since trunk" in await nub.ask("/review trunk")
    commit("a.py", "committed = 1\n")
    project.write("b.py", "uncommitted = 1\n")
    await nub.ask("/review trunk", "no findings")
    sent = project.sent("user")[-1]
    assert all(text in sent for text in ("-old = 1", "+committed = 1", "+uncommitted = 1"))
    assert "only_on_trunk" not in sent
    for name in ("trunc", "--output=x"):
        assert f'"{name}" is no branch' in (await nub.attempt(f"/review {name}")).error


async def test_the_parts_of_a_review_spend_from_one_budget(nub, project, endpoint):
    project.configure("max_cost = 1", caps="max_context = 16000")
    for file in range(6):
        project.write(f"f{file}.py", "".join(f"v{n} = {'1' * 60}\n" for n in range(100)))
    end = await nub.attempt("/review", Reply("fine", cost=2), "never asked for")
    assert (end.code, len(endpoint.requests)) == ("maxCost", 1)


def messages_of_findings(nub):
    findings = [event for event in nub.events if hasattr(event, "findings")][-1].findings
    return [each.message for each in findings]


def finding(message, line=1):
    return call("report_finding", path="a.py", line=line, message=message)


async def test_a_retried_review_keeps_what_it_found_before_it_failed(nub, project):
    project.write("a.py", "one = 1\ntwo = 2\n")
    await nub.ask("/review", finding("stale"), "ok")
    await nub.attempt("/review", finding("fresh", 2), FAILURE)
    assert "a.py:2: fresh" in await nub.ask("/retry", "ok")
    assert messages_of_findings(nub) == ["fresh"]


async def test_a_retried_review_goes_on_with_the_part_that_failed(nub, project):
    project.configure(caps="max_context = 1000000")
    project.write("a.py", "".join(f"v{n} = {'1' * 60}\n" for n in range(3000)))
    await nub.attempt("/review", "a.py:1: first", FAILURE)
    await nub.ask("/retry", "a.py:2: second")
    assert str(project.sent("user")).count("1" * 60) == 3000
    assert messages_of_findings(nub) == ["first", "second"]


async def test_findings_in_committed_code_outlast_later_commits(nub, project):
    def commit(text):
        project.write("a.py", text)
        project.git("add", "a.py")
        project.git("commit", "-qm", "work")

    commit("")
    project.git("branch", "trunk")
    commit("one = 1\ntwo = 2\n")
    await nub.ask("/review trunk", [finding("mended"), finding("open", 2)], "ok")
    commit("two = 2\n")
    await nub.ask("/changes")
    assert messages_of_findings(nub) == ["open"]
