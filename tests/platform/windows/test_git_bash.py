"""What the policy makes of commands for Git's bash. None runs, so an empty file plays bash."""

from types import SimpleNamespace

import pytest

from nub_lsp.config.places import Project
from nub_lsp.config.schema import Permissions
from nub_lsp.config.settings import Rules
from nub_lsp.policy.policy import Policy
from nub_lsp.policy.private_copy import names_original
from nub_lsp.tools.bash import Bash


@pytest.fixture(autouse=True)
def git_bash(project, monkeypatch):
    project.write(project.home / "Git/bin/bash.exe", "")
    monkeypatch.setenv("PROGRAMFILES", str(project.home))


def with_root(command, project):
    bash_root = "/" + project.root.as_posix().replace(":", "").lower()
    return command.format(root=project.root, bash_root=bash_root)


def verdict(project, command, is_auto=False):
    for name in (".env", "src/a.py"):
        project.write(name, "x")
    where = Project.at(project.root)
    rules = Rules.of([Permissions(deny_bash=["git push*"])])
    policy = Policy(where, rules, yes=False, attended=True, is_auto=lambda: is_auto)
    return policy.judge("bash", Bash(command=with_root(command, project)).effects(where))


@pytest.mark.parametrize(
    "command",
    [
        "cat {bash_root}/src/a.py",
        r"cat '{root}\src\a.py'",
        "cd {bash_root}/src && ls",
        "wc -l {bash_root}/src/*.py",
        "sed -n /a/p src/a.py 2>/dev/null",
    ],
)
def test_a_command_that_reads_runs_unasked_however_it_spells_the_project(project, command):
    assert verdict(project, command).mode == "auto"


@pytest.mark.parametrize(
    "command",
    [
        *("cat .ENV", "cat .env.", r"cat 'src\..\.env'", "cat {bash_root}/.env"),
        *("cat {bash_root}/.e*", "grep -r x {bash_root}"),
        *("Git.EXE push", "cmd //c git push", "powershell.exe -NoProfile -Command 'git push'"),
    ],
)
def test_the_deny_lists_hold_under_auto(project, command):
    assert verdict(project, command, is_auto=True).mode == "deny"


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("rm.exe -rf src", "rm.exe -rf src"),
        ("GIT.exe commit -m x", "GIT.exe commit -m x"),
        ("python.exe -c pass", "python.exe -c pass"),
        ("python.exe -m pytest -q", "python.exe -m pytest *"),
    ],
)
def test_always_allow_knows_a_program_by_any_name(project, command, rule):
    assert [grant.text for grant in verdict(project, command).grants] == [rule]


@pytest.mark.parametrize("command", ["rm -r {bash_root}/src", r"rm -r '{root}\src'"])
def test_a_background_task_is_seen_to_name_the_original(project, command):
    site = SimpleNamespace(root=project.root)
    assert names_original(site, with_root(command, project))


async def test_the_model_is_told_of_the_shell(nub, project):
    await nub.ask("hi", "ok")
    assert "Git's bash" in project.sent("system")[0]
