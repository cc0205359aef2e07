"""Slash commands that are Markdown files."""

import pytest


@pytest.mark.parametrize(
    ("text", "typed", "sent"),
    [
        ("Fix $ARGUMENTS now", 'bug "one"', 'Fix bug "one" now'),
        ("$1|$2|$3", "a 'b c'", "a|b c|$3"),
        ("$0|$1|$ARGUMENTS[1]", "it's C:\\b", "it's|C:\\b|C:\\b"),
        ("\\$1 costs $1.50 in $HOME", "a", "$1 costs $1.50 in $HOME"),
        ("---\narguments: [issue, to]\n---\n$issue>$to.", "7", "7>."),
        ("$FILE and ${input:FILE:which?}", 'FILE="a b"', "a b and a b"),
        ("Say $ARGUMENTS", "$1 !`touch x`", "Say $1 !`touch x`"),
    ],
)
async def test_arguments(text, typed, sent, nub, project):
    project.write(".claude/commands/go.md", text)
    await nub.ask(f"/go {typed}", "ok")
    assert project.sent("user")[0].endswith(f"\n\n{sent}")
    assert nub.person.asked == []


@pytest.mark.parametrize(
    ("file", "typed"),
    [
        (".nub/commands/go.md", "/go"),
        ("~/.config/nub/commands/go.md", "/go"),
        ("~/.claude/commands/Go.MD", "/go"),
        (".claude/commands/git/go.md", "/git:go"),
        (".claude/commands/git/go.md", "/go"),
        (".claude/commands/undo.md", "/command:undo"),
        (".claude/commands/cost.md", "/cost"),
        (".cursor/commands/go on.md", "/go-on"),
        (".github/prompts/go.prompt.md", "/go"),
        ("~/.codex/prompts/go.md", "/prompts:go"),
        (".claude/skills/go/SKILL.md", "/go"),
    ],
)
async def test_names(file, typed, nub, project):
    text = "---\r\ndescription: d\r\n---\r\nDo é $ARGUMENTS\r\n"
    project.write(file.replace("~", str(project.home)), text.encode("utf-16"))
    await nub.ask(f"{typed} now", "ok")
    assert project.sent("user")[0].endswith("Do é now")


async def test_help_and_completion_show_the_hint(nub, project):
    project.write(".claude/commands/fix.md", "---\nargument-hint: [issue] [who]\n---\n# Fix it\n")
    project.write(
        ".claude/skills/fixed/SKILL.md", "---\ndescription: d\nuser-invocable: false\n---"
    )
    (offer,) = await nub.api.complete(nub.session.id, "/fix")
    assert (offer.text, offer.detail) == ("/fix", "[issue] [who] · Fix it")
    assert "/fix [issue] [who]" in await nub.ask("/help")


async def test_a_snippet_is_asked_about_and_its_output_stays_text(nub, project):
    project.write("a.txt", "ATTACHED")
    project.write("b.txt", "NOT")
    snippets = "!`touch x; printf '%s|' $1 \"$2\" '$3'`\n```!\necho @b.txt\n```\n@a.txt @types/node"
    project.write(".claude/commands/go.md", f"---\nallowed-tools: Bash\n---\nGot: {snippets}")
    nub.person.answers = ["Allow", "Allow"]
    await nub.ask("/go a;b $(pwd) it's", "ok")
    (sent,) = project.sent("user")
    assert "Got: a;b|$(pwd)|it's|\n@b.txt\n" in sent
    assert ("ATTACHED" in sent, "NOT" in sent) == (True, False)
    assert "printf" in nub.person.asked[0].detail


@pytest.mark.parametrize(
    ("snippet", "flags", "cause"),
    [
        ("touch made", {}, "the user refused"),
        ("touch made", {"yes": True, "profile": "plan"}, "only read"),
        ("cat .env > made", {"yes": True}, "denied"),
        ("echo oops; exit 3", {"yes": True}, "oops"),
    ],
)
async def test_a_snippet_that_fails_sends_nothing(snippet, flags, cause, start_agent, project):
    project.write(".env", "hunter2")
    project.write(".claude/commands/go.md", f"!`{snippet}`")
    end = await start_agent(**flags).attempt("/go my words")
    assert (cause in end.error, end.returned) == (True, ("/go my words",))
    assert (project.endpoint.requests, (project / "made").exists()) == ([], False)


async def test_a_broken_or_linked_command_costs_only_itself(nub, project, home):
    project.write(".claude/commands/empty.md", "")
    project.write(".claude/commands/go.md", "Go.")
    (project / ".claude/commands/out.md").symlink_to(project.write(home / "private", "hunter2"))
    assert "unknown command" in (await nub.attempt("/out")).error
    await nub.ask("/go", "ok")
    assert "commands/empty.md was left out" in nub.notices


@pytest.mark.parametrize(
    ("file", "typed", "offered"),
    [
        ("git/sync", "/syn", "/git:sync"),
        ("Triage-PR", "/triage-p", "/Triage-PR"),
        ("v1.2", "/v1.", "/v1.2"),
        ("undo", "/undo", "/undo /command:undo"),
    ],
)
async def test_completion_finds_a_command_by_any_name_that_runs_it(
    file, typed, offered, nub, project
):
    project.write(f".claude/commands/{file}.md", "Go.")
    offers = await nub.api.complete(nub.session.id, typed)
    assert [offer.text for offer in offers] == offered.split()


@pytest.mark.parametrize("outer", ["/plan", "/background"])
async def test_a_command_can_be_planned_or_run_in_the_background(outer, start_agent, project):
    project.write(".claude/commands/fix.md", "Mend issue $1 on !`echo main`.")
    await start_agent(attended=False).ask(f"{outer} /fix 7", "ok")
    assert "Mend issue 7 on main." in project.sent("user")[0]
