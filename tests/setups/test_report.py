"""What `nub context` and `nub doctor` say of a set-up."""

import pytest

from tests.support.endpoint import call


@pytest.mark.parametrize("command", ["context", "doctor"])
def test_what_was_taken_and_what_was_passed_over(command, project, claude_settings):
    project.write("AGENTS.md", "rule")
    project.write("CLAUDE.md", "rule")
    project.write("pkg/AGENTS.md", "another")
    project.write(".claude/rules/py.md", "---\npaths: '**/*.py'\n---\nthird")
    project.write(".claude/commands/go.md", "---\nmodel: opus\n---\nGo.")
    project.write(".gemini/commands/a.toml", "")
    hooks = {"Stop": [{"command": "true"}, {"type": "prompt"}], "Notification": []}
    claude_settings(hooks=hooks, env={}, permissions={"deny": ["Read(a)", "WebSearch"]})
    project.endpoint.script(*([call("ping", text="ok")] if command == "doctor" else []))
    done = project.nub(command)
    lines = [" ".join(line.replace(":", "").split()) for line in done.stdout.splitlines()]
    for wanted in (
        "taken AGENTS.md instructions from the start",
        "taken pkg/AGENTS.md instructions once a file in pkg/ is touched",
        "taken .claude/rules/py.md instructions once **/*.py is touched",
        "taken .claude/commands/go.md the command /go",
        "taken .claude/settings.json 1 deny rule Read(a)",
        "passed over CLAUDE.md it repeats AGENTS.md",
        "passed over .claude/commands/go.md model",
        "passed over .gemini/commands nub does not read it",
        'passed over .claude/settings.json hook "Stop" not approved',
        "passed over .claude/settings.json a Stop hook of type prompt",
        "passed over .claude/settings.json the Notification hooks",
        "passed over .claude/settings.json the deny rule WebSearch",
        "passed over .claude/settings.json env",
    ):
        assert any(wanted in line for line in lines), wanted
    assert done.returncode == 0, done.stdout
