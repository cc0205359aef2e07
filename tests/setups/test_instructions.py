"""Instructions, imports and rules, from the start and in mid-session."""

import re

import pytest

from tests.support.endpoint import Failure, call

SAVED_AS = {
    "plain": lambda text: text.encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
}


def marks(project, role=None):
    """The words of the form `MARK1` in the last request."""
    return re.findall(r"MARK\w+", str(project.sent(role)))


async def test_every_agents_files_are_read_from_the_general_to_the_particular(nub, project, home):
    names = [
        home / ".claude/CLAUDE.md",
        home / ".codex/AGENTS.md",
        "agents.md",
        "Claude.md",
        ".claude/CLAUDE.md",
        ".github/copilot-instructions.md",
        ".cursorrules",
        "CLAUDE.local.md",
        home / ".claude/rules/mine.md",
        ".claude/rules/deep/ours.MD",
    ]
    for number, name in enumerate(names):
        project.write(name, f"MARK{number}")
    await nub.ask("go", "ok")
    assert (marks(project), nub.notices) == ([f"MARK{n}" for n in range(len(names))], "")


async def test_a_claude_md_above_the_project_counts_only_in_the_home(start_agent, project, home):
    project.write(home / "code/CLAUDE.md", "MARK1")
    project.write(home.parent / "CLAUDE.md", "MARK2")
    project.write(home / "code/app/a", "")
    await start_agent(cwd=home / "code/app").ask("go", "ok")
    assert marks(project) == ["MARK1"]


@pytest.mark.parametrize("copy", ["@AGENTS.md", "# CLAUDE.md\r\n\r\nMARK1  twice\r\n", None])
async def test_a_claude_md_that_repeats_is_sent_once(copy, nub, project):
    project.write("AGENTS.md", "# AGENTS.md\n<!-- a remark -->\nMARK1 twice")
    if copy:
        project.write("CLAUDE.md", copy)
    else:
        (project / "CLAUDE.md").symlink_to("AGENTS.md")
    await nub.ask("go", "ok")
    assert marks(project) == ["MARK1"]
    assert "CLAUDE.md" not in project.sent("system")[0]


@pytest.mark.parametrize(("override", "sent"), [("MARK2", ["MARK2"]), (" \n" * 9, ["MARK1"])])
async def test_an_override_counts_unless_it_is_blank(override, sent, nub, project):
    project.write("AGENTS.md", "MARK1")
    project.write("AGENTS.override.md", override)
    await nub.ask("go", "ok")
    assert marks(project) == sent


async def test_imports_are_followed_except_in_code_and_comments(nub, project):
    project.write(
        "CLAUDE.md",
        "See @docs/a.md, (@my\\ b.md) and @types/node.\n`@no.md`\n```\n@no.md\n```\n"
        "<!-- MARKcomment @no.md -->\nme@no.md",
    )
    project.write("no.md", "MARKno")
    project.write("my b.md", "MARKb")
    project.write("docs/a.md", "MARKa @../CLAUDE.md @1.md")
    for hop in range(1, 6):
        project.write(f"docs/{hop}.md", f"MARK{hop} @{hop + 1}.md")
    await nub.ask("go", "ok")
    assert marks(project) == ["MARKa", "MARKb", "MARK1", "MARK2", "MARK3"]
    assert nub.notices.startswith("docs/4.md was left out")


async def test_an_import_reaches_no_denied_file_and_asks_to_leave(start_agent, project, home):
    project.write(".env", "MARKsecret")
    project.write(home / "notes.md", "MARKnotes")
    (project / "link.md").symlink_to(home / "notes.md")
    project.write("AGENTS.md", "@.env @link.md @~/notes.md")
    unattended = start_agent(attended=False, trust=True)
    await unattended.ask("go", "ok")
    assert marks(project) == []
    assert ".env was left out" in unattended.notices

    wary = start_agent()
    await wary.ask("go", "ok")
    await wary.ask("again", "ok")
    assert (marks(project), len(wary.person.asked)) == ([], 1)

    nub = start_agent()
    nub.person.answers = ["Always allow"]
    await nub.ask("go", "ok")
    await start_agent(attended=False).ask("go", "ok")
    assert marks(project) == ["MARKnotes"]


async def test_the_users_own_file_imports_without_asking(nub, project, home):
    project.write(home / ".claude/CLAUDE.md", "@~/notes.md @~/.ssh/id_rsa")
    project.write(home / "notes.md", "MARKnotes")
    project.write(home / ".ssh/id_rsa", "MARKsecret")
    await nub.ask("go", "ok")
    assert (marks(project), nub.person.asked) == (["MARKnotes"], [])


async def test_a_subfolders_file_is_appended_once_and_outlasts_a_compaction(start_agent, project):
    project.write("pkg/AGENTS.md", "MARKpkg")
    project.write("pkg/src/a.py", "")
    project.write("other/CLAUDE.md", "MARKother")
    nub = start_agent()
    await nub.ask("go", *[call("read", path="pkg/src/a.py")] * 2, "ok")
    first, second, third = (each["messages"] for each in project.endpoint.requests)
    assert (second[: len(first)], third[: len(second)]) == (first, second)
    assert ("MARK" in str(first), marks(project, "user")) == (False, ["MARKpkg"])

    for _ in range(2):
        await nub.ask("/compact", "a summary")
        await nub.ask("go", "ok")
        assert marks(project) == ["MARKpkg"]

    resumed = start_agent()
    await resumed.ask(f"/sessions {nub.session.id}")
    await resumed.tool("read", path="pkg/src/a.py")
    assert marks(project) == ["MARKpkg"]
    project.write("pkg/AGENTS.md", "MARKnew")
    await resumed.ask("see @pkg/src/a.py", "ok")
    assert marks(project) == ["MARKpkg", "MARKnew"]


async def test_a_subfolders_import_asks_when_it_is_due(nub, project, home):
    project.write(home / "notes.md", "MARKnotes")
    project.write("pkg/CLAUDE.md", "@~/notes.md")
    nub.person.answers = ["Allow"]
    await nub.tool("write", path="pkg/new/a.py", content="")
    assert (marks(project), nub.notices) == (["MARKnotes"], "")


@pytest.mark.parametrize("name", ["docs/agents.md", "node_modules/x/AGENTS.md"])
async def test_a_page_or_a_dependency_gives_no_instructions(name, nub, project):
    beside = project.write(name, "MARK1").with_name("a.txt")
    await nub.tool("write", path=str(beside), content="")
    assert marks(project) == []


@pytest.mark.parametrize(
    ("file", "head", "hit", "miss", "saved_as"),
    [
        (
            ".claude/rules/a.md",
            'paths:\n  - "src/**/*.{ts,tsx}" # ui',
            "src/a/b.tsx",
            "b.ts",
            "plain",
        ),
        (".claude/rules/a.md", "Paths:\n- x\n- '*.md'", "a.md", "docs/a.md", "windows"),
        (".claude/rules/a.md", 'paths: ["src", "!src/gen/**"]', "src/a", "src/gen/a", "utf-16"),
        (
            ".cursor/rules/a.mdc",
            "description:\nglobs: *.{js,ts}, x/**",
            "a/b.ts",
            "a.py",
            "windows",
        ),
        ("web/.cursor/rules/a.mdc", "globs: ui/*\nalwaysApply: false", "web/ui/a", "ui/a", "plain"),
        (".github/instructions/a.instructions.md", "applyTo: 'x,**/*.py'", "a.py", "a", "utf-16"),
    ],
)
async def test_a_rule_comes_with_a_matching_file(file, head, hit, miss, saved_as, nub, project):
    project.write(file, SAVED_AS[saved_as](f"---\n{head}\n---\nMARKé\n"))
    await nub.tool("write", path=miss, content="")
    assert marks(project) == []
    await nub.tool("write", path=hit, content="")
    assert marks(project, "user") == ["MARKé"]


async def test_rules_without_globs(nub, project):
    project.write(".cursor/rules/a.mdc", "---\nglobs: *.x\nalwaysApply: True\n---\nMARKalways")
    project.write(".cursor/rules/b.mdc", "---\ndescription: MARKwhen\nglobs: \n---\nMARKbody")
    project.write(".cursor/rules/c.mdc", "MARKmanual")
    project.write(".github/instructions/d.instructions.md", '---\napplyTo: "**"\n---\nMARKall')
    await nub.ask("go", "ok")
    assert marks(project) == ["MARKalways", "MARKwhen", "MARKall"]


async def test_a_broken_or_linked_rule_costs_only_itself(nub, project, home, claude_settings):
    project.write(".claude/rules/binary.md", b"\0\1\2")
    project.write(".claude/rules/good.md", "MARKgood")
    project.write(".claude/rules/old.md", "MARKexcluded")
    claude_settings(claudeMdExcludes=["**/rules/old.md"])
    (project / ".claude/rules/out").symlink_to(project.write(home / "out/a.md", "MARKout").parent)
    (project / ".claude/rules/loop").symlink_to(".")
    await nub.ask("go", "ok")
    assert marks(project) == ["MARKgood"]
    assert re.findall(r"(\S+) was left out", nub.notices) == [
        ".claude/rules/out",
        ".claude/rules/binary.md",
    ]


@pytest.mark.parametrize("name", ["pkg/AGENTS.md", ".claude/rules/a.md"])
async def test_what_comes_back_after_a_compaction_is_as_it_reads_now(name, nub, project):
    project.write(name, "---\npaths: pkg/*\n---\nMARKold")
    await nub.tool("write", path="pkg/a.py", content="")
    project.write(name, "---\npaths: pkg/*\n---\nMARKnew")
    await nub.ask("/compact", "a summary")
    await nub.ask("go", "ok")
    assert marks(project) == ["MARKnew"]


async def test_a_message_that_brought_instructions_is_not_doubled_when_sent_again(nub, project):
    project.write("pkg/AGENTS.md", "MARKpkg")
    project.write("pkg/a.py", "")
    await nub.attempt("see @pkg/a.py", Failure(400, "bad"))
    await nub.ask("see @pkg/a.py", "ok")
    assert (str(project.sent("user")).count("see @pkg"), marks(project)) == (1, ["MARKpkg"])
