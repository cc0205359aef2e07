"""Hooks that are not trusted, or that misbehave."""

import psutil
import pytest

from tests.support.endpoint import call
from tests.support.waiting import program, until


@pytest.mark.parametrize("place", [".claude/settings.json", "~/.claude/settings.json", "toml"])
async def test_none_runs_before_it_is_trusted(place, start_agent, project, claude_settings):
    def set_up(command):
        if place == "toml":
            project.write(".nub/config.toml", f'[[hook]]\nevent = "Stop"\nrun = "{command}"')
        else:
            hooks = {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}
            claude_settings(place.replace("~", str(project.home)), hooks=hooks)

    set_up("touch first")
    await start_agent(attended=False, yes=True).ask("go", "ok")
    assert not (project / "first").exists()

    nub = start_agent()
    nub.person.answers = ["Allow"]
    await nub.ask("go", "ok")
    assert (project / "first").exists()
    set_up("touch second")
    await nub.ask("go", "ok")
    assert [each.detail.split("`")[1] for each in nub.person.asked] == [
        "touch first",
        "touch second",
    ]
    assert not (project / "second").exists()


async def test_a_clone_cannot_turn_off_the_users_hooks(trusting, project, claude_settings):
    guard = {"PreToolUse": [{"hooks": [{"command": "exit 2"}]}]}
    claude_settings(project.home / ".claude/settings.json", hooks=guard)
    claude_settings(disableAllHooks=True, hooks={"Stop": [{"command": "touch ran"}]})
    assert "hook refused" in (await trusting.tool("read", path="a")).text
    assert not (project / "ran").exists()


@pytest.mark.parametrize(
    ("command", "more", "warning"),
    [
        ("sleep 60", {"timeout": 0.3}, "did not end in 0.3 s"),
        ("yes", {}, "printed over 64 MiB"),
        ("head -c 5000000 /dev/zero", {}, "printed over 4 MiB"),
        ("kill -SEGV $$", {}, "failed with status 139"),
        ("./missing.sh", {}, "failed with status 127"),
        ("missing", {"args": []}, "`missing`"),
        ("echo '{\"decision\": '", {}, "JSON that is not valid"),
        ("true", {"timeout": "soon"}, "`timeout`"),
        ("true", {"type": "comand"}, "of type comand"),
    ],
)
async def test_a_faulty_hook_costs_a_warning(command, more, warning, trusting, project, hook):
    hook("PreToolUse", command, **more)
    assert not (await trusting.tool("write", path="a", content="a" * 300_000)).is_error
    assert warning in trusting.notices


@pytest.mark.parametrize(
    ("command", "more"),
    [("sleep 60 & echo $! > ~/pid", {}), ("echo $$ > ~/pid; exec sleep 60", {"async": True})],
)
async def test_what_runs_on_holds_nothing_up_and_ends_with_nub(command, more, trusting, home, hook):
    hook("Stop", command, **more)
    await trusting.ask("go", "ok")
    pid = await started(home)
    assert psutil.pid_exists(pid)
    await trusting.api.aclose()
    assert not psutil.pid_exists(pid)


async def test_a_cancel_ends_a_hook(trusting, project, hook):
    hook("PreToolUse", "echo $$ > ~/pid; exec sleep 60")
    project.endpoint.script(call("write", path="a", content="a"))
    trusting.send("go")
    pid = await started(project.home)
    trusting.api.cancel_all()
    assert (await trusting.ended()).reason == "cancelled"
    assert (psutil.pid_exists(pid), (project / "a").exists()) == (False, False)


async def test_a_hook_gets_no_key(trusting, project, hook, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789abcdef")
    project.write("key", "sk-0123456789abcdef")
    hook("SessionStart", 'echo "[$OPENAI_API_KEY]"; cat key')
    await trusting.ask("go", "ok")
    assert "[]\n[key removed]" in project.sent("user")[0]


async def started(home):
    file = home / "pid"
    await until(lambda: file.exists() and file.read_text().endswith("\n"), "the hook to start")
    return int(file.read_text())


async def test_the_sandbox_confines_hooks_and_protects_their_scripts(trusting, project, hook):
    program("bwrap", "install bubblewrap")
    project.permit('sandbox = "workspace"')
    script = "touch inside ~/outside; true"
    project.write("bin/hook.sh", script)
    project.write("attack", "echo > bin/hook.sh; echo > .claude/settings.json")
    hook("Stop", "sh bin/hook.sh")
    await trusting.tool("bash", command="sh attack")
    assert (project.read("bin/hook.sh"), "Stop" in project.read(".claude/settings.json")) == (
        script,
        True,
    )
    assert ((project / "inside").exists(), (project.home / "outside").exists()) == (True, False)
