"""The deny, ask and allow rules in Claude Code's settings."""

import json

import pytest

from nub_lsp.platform.paths import shell_spellings


@pytest.mark.parametrize(
    ("rule", "name"),
    [
        ("Read(./private/**)", "private/a/b.txt"),
        ("Read(/private/**)", "private/b.txt"),
        ("Read(private/*.txt)", "private/b.txt"),
        ("read(notes.txt)", "deep/NOTES.txt"),
        ("Read(**/*.{sql,db})", "deep/x.db"),
        ("Read(//ROOT/b.txt)", "b.txt"),
        ("Read(//**/b.txt)", "deep/b.txt"),
        ("Read(creds:*)", "creds.old"),
    ],
)
async def test_a_denied_file_is_never_shown(rule, name, nub, project, claude_settings):
    project.write(name, "hunter2")
    project.write("open.md", "hunter1")
    root = shell_spellings(project.root)[-1]  # on Windows, such rules write a drive as `/c`
    claude_settings(permissions={"deny": [rule.replace("/ROOT", root)]})
    assert (await nub.tool("read", path=name)).is_error
    assert (await nub.tool("bash", command=f"cat {name}")).is_error
    assert "hunter1" in (await nub.tool("grep", pattern="hunter")).text
    assert "hunter2" not in str(project.endpoint.requests)
    assert nub.person.asked == []


@pytest.mark.parametrize("file", ["~/.claude/settings.json", ".claude/settings.local.json"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_every_file_counts_however_it_was_saved(file, encoding, start_agent, project):
    text = json.dumps({"permissions": {"deny": ["Bash(touch:*)"]}}, indent=1).replace("\n", "\r\n")
    project.write(file.replace("~", str(project.home)), text.encode(encoding))
    assert (await start_agent(yes=True).tool("bash", command="true && touch x")).is_error
    assert not (project / "x").exists()


async def test_a_file_that_may_not_be_edited_can_be_read(start_agent, project, claude_settings):
    project.write("gen/a.txt", "one")
    claude_settings(permissions={"deny": ["Edit(./gen/*.txt)"]})
    nub = start_agent(yes=True)
    assert (await nub.tool("read", path="gen/a.txt")).text == "1\tone"
    edit = await nub.tool("edit", path="gen/a.txt", old_string="one", new_string="two")
    assert "deny rule" in edit.text
    await nub.tool("bash", command="echo two > gen/a.txt")
    await nub.tool("delete", path="gen")
    await nub.tool("move", path="gen", to="elsewhere")
    assert project.read("gen/a.txt") == "one"


@pytest.mark.parametrize(
    ("rule", "tool", "arguments"),
    [
        ("Bash", "bash", {"command": "ls"}),
        ("Bash(echo * | sh)", "bash", {"command": "echo true | sh"}),
        ("Bash(echo test:*)", "bash", {"command": "echo test:unit"}),
        ("Bash(echo\u00a0a *)", "bash", {"command": "echo a"}),
        ("Edit", "write", {"path": "a", "content": "a"}),
    ],
)
async def test_other_denials(rule, tool, arguments, start_agent, claude_settings):
    claude_settings(permissions={"deny": [rule]})
    assert "permission denied" in (await start_agent(yes=True).tool(tool, **arguments)).text


async def test_allow_rules_need_trust_and_yield_to_ask_rules(start_agent, project, claude_settings):
    claude_settings(permissions={"allow": ["Bash(touch *)"], "ask": ["Bash(touch asked)"]})
    wary = start_agent()
    assert (await wary.tool("bash", command="touch a")).is_error
    assert "Bash(touch *)" in wary.person.asked[0].detail

    nub = start_agent(trust=True)
    assert not (await nub.tool("bash", command="touch a")).is_error
    assert nub.person.asked == []
    assert (await nub.tool("bash", command="touch asked")).is_error
    assert "ask rule" in nub.person.asked[0].title


async def test_no_rule_opens_what_nub_has_closed(start_agent, project, claude_settings):
    project.permit('edit = "deny"\nbash = "deny"')
    project.write(".env", "hunter2")
    rules = {"allow": ["Write", "Bash", "Read(.env)"], "ask": ["Write"], "deny": ["Read(!.env)"]}
    claude_settings(permissions=rules)
    nub = start_agent(trust=True, yes=True)
    assert (await nub.tool("write", path="a", content="a")).is_error
    assert (await nub.tool("bash", command="true")).is_error
    assert (await nub.tool("read", path=".env")).is_error


@pytest.mark.parametrize("text", ["{", "[]", '{"permissions": 3}', '{"hooks": {"Stop": [7]}}'])
async def test_a_broken_file_costs_only_itself(text, nub, project, claude_settings):
    project.write(".claude/settings.json", text)
    claude_settings(".claude/settings.local.json", permissions={"deny": ["Read(a)"]})
    assert "denied" in (await nub.tool("read", path="a")).text
    assert ".claude/settings.json: skipped" in nub.notices


@pytest.mark.parametrize(
    "name", [".claude/settings.json", ".claude/hooks/new.sh", "bin/my guard.sh", "lint.py"]
)
async def test_a_change_to_what_hooks_run_always_asks(name, start_agent, project, claude_settings):
    command = 'true "$CLAUDE_PROJECT_DIR/bin/my guard.sh" && true ./lint.py'
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}
    claude_settings(".claude/settings.local.json", hooks=hooks)
    nub = start_agent(trust=True, yes=True)
    assert (await nub.tool("write", path=name, content="{}")).is_error
    assert "run later" in nub.person.asked[0].title
    assert not (await nub.tool("write", path=".claude/commands/a.md", content="a")).is_error


@pytest.mark.parametrize("folder", [".claude", "bin"])
async def test_so_does_the_removal_of_a_folder_that_holds_it(folder, start_agent, project, hook):
    project.write("bin/guard.sh", "")
    hook("Stop", "sh bin/guard.sh")
    assert (await start_agent(trust=True, yes=True).tool("delete", path=folder)).is_error
    assert (project / folder).exists()


async def test_a_denied_edit_is_not_made_by_a_shell_in_another_folder(
    start_agent, project, claude_settings
):
    claude_settings(permissions={"deny": ["Edit(gen/**)"]})
    project.write("gen/a", "old")
    result = await start_agent(yes=True).tool("bash", command="cd gen && echo new > a")
    assert ("deny rule" in result.text, project.read("gen/a")) == (True, "old")


@pytest.mark.parametrize(
    "text",
    [
        '// mine\n{"permissions": {"deny": ["Read(a)" /* and no more */]}}',
        '{"permissions": {"deny": ["Read(a)",],},}',
        '{"Permissions": {"Deny": ["Read(a)"]}}',
    ],
)
async def test_a_file_as_people_type_it_keeps_its_deny_rules(text, nub, project):
    project.write(".claude/settings.json", text)
    assert "denied" in (await nub.tool("read", path="a")).text
    assert nub.notices == ""
