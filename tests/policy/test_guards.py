"""What runs unasked starts none of a project's programs, and shows no denied file."""

import hashlib
import os
import shutil
import subprocess
import sys
from unicodedata import normalize

import pytest

from nub_lsp.config.places import Project
from nub_lsp.config.schema import Permissions
from nub_lsp.config.settings import Rules
from nub_lsp.policy.approvals import Grant
from nub_lsp.policy.effects import Effects
from nub_lsp.policy.policy import Policy
from tests.support.project import BIN


def commit(project, folder="."):
    project.write(f"{folder}/a.txt", "old\n")
    project.write(f"{folder}/.gitattributes", "*.txt filter=x=y diff=x\n")
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
        project.git("-C", folder, *step)


def policy(project, **permissions):
    rules = Rules.of([Permissions(**permissions)])
    return Policy(Project.at(project.root), rules, yes=False, attended=True)


@pytest.mark.parametrize("folder", [".", "sub"])
@pytest.mark.parametrize("key", ["core.fsmonitor", "filter.x=y.clean", "filter.x=y.process"])
async def test_git_starts_no_configured_program(nub, project, folder, key):
    commit(project, "sub")
    commit(project)
    ran = project.home / "ran"
    project.git("-C", folder, "config", key, f"touch {ran}; false")
    project.git("-C", folder, "config", "filter.x=y.required", "true")
    project.write(f"{folder}/.git/hooks/post-index-change", f"#!/bin/sh\ntouch {ran}").chmod(0o755)
    project.write(f"{folder}/a.txt", "new\n")
    result = await nub.tool("bash", command="g'it' status -s")
    assert " a.txt" in result.text or " sub" in result.text
    await nub.tool("grep", pattern="new")
    await nub.ask("/review", "no findings")
    assert "-old\n1\t+new" in str(project.sent("user")[-1])
    assert not ran.exists()
    assert not nub.person.asked
    subprocess.run(["git", "status"], cwd=project.root, capture_output=True)
    assert ran.exists()


async def test_a_folder_laid_out_as_a_repository_runs_nothing(start_agent, project):
    project.git("init", "-q")
    project.git("init", "-q", "--bare", "sub")
    settings = f"[core]\nbare = false\nworktree = .\nfsmonitor = touch {project.home}/ran\n"
    project.write("sub/config", (project / "sub/config").read_text() + settings)
    await start_agent(cwd=project / "sub").tool("bash", command="git status")
    assert not (project.home / "ran").exists()


async def test_a_commit_beside_a_status_keeps_its_hooks(start_agent, project):
    commit(project)
    project.write(".git/hooks/pre-commit", "#!/bin/sh\necho hook ran; exit 1").chmod(0o755)
    command = "git status && git -c user.name=a -c user.email=a@b commit -m x"
    assert "hook ran" in (await start_agent(yes=True).tool("bash", command=command)).text


@pytest.mark.parametrize("options", ["-v", "-vv", "-sv", "--verbose", "--verb"])
def test_a_status_that_shows_contents_asks(project, options):
    assert (
        policy(project).judge("bash", Effects(opaque=True, command=f"git status {options}")).mode
        == "ask"
    )


@pytest.mark.parametrize(
    "name",
    [
        *(".env~", "#.env#", ".env.swp", "..env.swo", ".#.env", "id_rsa.bak", "a/k.pem.orig"),
        *(".pw.txt.swp", "pw.txt.~2~", "#PW.txt.old#", "pw_BASE_12.txt", "pw copy.txt"),
        *(".env (1)", "pw 2.txt", "k.pem.1", ".history/pw_20240101120000.txt"),
        *(".undo/%home%me%.env", "!home!me!pw.txt~"),
        *("pw.bak.txt", "pw.txt-e", "pw.txt.2024-01-01", "Copy of pw.txt", "flycheck_pw.txt"),
        *("pw.sync-conflict-20240101-120000-AB.txt", "pw (conflicted copy 2024-01-01).txt"),
        *(".ssh.old/key", "vault.bak/x", "vault copy/a/b", ".history/conf/db_20240101120000.yml"),
        "conf/.ipynb_checkpoints/db-checkpoint.yml",
    ],
)
def test_a_backup_of_a_denied_file_is_denied(project, name):
    paths = policy(project, deny_paths=["pw.txt", "vault/", "conf/db.yml"]).paths
    assert paths.is_denied(project / name)
    assert not paths.is_open_entry(str(project / name))


def test_other_backups_and_lifted_ones_are_open(project):
    paths = policy(project, deny_paths=["!k.pem.bak"]).paths
    assert all(paths.is_open(project / name) for name in ("app.py~", "k.pem.bak", "id_rsa.pub"))


async def test_backups_stay_out_of_grep_and_review(nub, project):
    commit(project)
    for name in (".env~", "#.env#"):
        project.write(name, "TOKEN=hidden\n")
    project.write("b.py", "TOKEN = 1\n")
    await nub.tool("grep", pattern="TOKEN")
    await nub.ask("/review", "no findings")
    assert "TOKEN = 1" in str(project.sent())
    assert "=hidden" not in str(project.sent())


@pytest.mark.parametrize("pattern", ["pw.txt", "sub/pw.txt", "/sub/pw.txt"])
async def test_the_outer_denials_hold_in_a_submodule(start_agent, project, pattern):
    commit(project, "sub")
    commit(project)
    project.write(".nub/config.toml", f'[permissions]\ndeny_paths = ["{pattern}"]')
    project.write("sub/pw.txt", "hidden")
    nub = start_agent(cwd=project / "sub")
    assert "denied" in (await nub.tool("read", path="pw.txt")).text
    assert not (await nub.tool("read", path="a.txt")).is_error


@pytest.mark.parametrize("pattern", ["pw.txt", "/deep/pw.txt", "./deep", "deep/"])
async def test_a_submodules_own_denials_hold_in_the_outer_project(nub, project, pattern):
    project.write("sub/.nub/config.toml", f'[permissions]\ndeny_paths = ["{pattern}", "!.env"]')
    project.write("broken/.nub/config.toml", "[")
    for name in ("sub/deep/pw.txt", "sub/.env", "deep/pw.txt", "broken/pw.txt"):
        project.write(name, "hidden")
    assert "denied" in (await nub.tool("read", path="sub/deep/pw.txt")).text
    found = (await nub.tool("grep", pattern="hidden")).text
    assert "sub/" not in found
    assert "deep/pw.txt" in found
    assert "broken/pw.txt" in found


def test_a_program_that_runs_unasked_cannot_be_replaced_unasked(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{project.root}/bin", prepend=os.pathsep)
    names = ("bin/rg", "bin/git", "bin/bash", "bin/deploy", "docs/git")
    modes = [policy(project).judge("write", Effects(writes=(project / n,))).mode for n in names]
    assert modes == ["ask", "ask", "ask", "auto", "auto"]


async def test_a_quoted_tilde_is_a_folder_of_that_name(nub, project):
    project.write("project/.env", "hidden")
    (project / "~").mkdir()
    assert "denied" in (await nub.tool("bash", command="cat '~/../project/.env'")).text


async def test_a_file_denied_later_leaves_the_map(nub, project):
    project.write("open.py", "def shown(): ...")
    project.write("closed.py", "def hidden_symbol(): ...")
    await nub.ask("/map")
    await nub.ask("go", "ok")
    assert "hidden_symbol" in str(project.sent())
    project.permit('deny_paths = ["closed.py"]')
    await nub.ask("go", "ok")
    assert "hidden_symbol" not in str(project.sent())
    assert "open.py: shown" in str(project.sent())
    (project / "link.md").symlink_to(".nub/REPOMAP.md")
    for name in (".nub/REPOMAP.md", "link.md", ".nub/cache/symbols.json"):
        assert "denied" in (await nub.tool("read", path=name)).text
        assert "denied" in (await nub.tool("bash", command=f"cat {name}")).text
    assert (await nub.tool("grep", pattern="hidden_sym")).text == "no matches"
    await nub.ask("/map")
    assert "open.py: shown" in (await nub.tool("read", path=".nub/REPOMAP.md")).text


@pytest.mark.parametrize(("listed", "on_disk"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_denial_holds_across_unicode_forms(project, listed, on_disk):
    paths = policy(project, deny_paths=[normalize(listed, "Schlüssel.txt")]).paths
    path = project / normalize(on_disk, "schlüssel.txt")
    assert paths.is_denied(path)
    assert not paths.is_open_entry(str(path))


@pytest.mark.parametrize("entry", [".", "", "node_modules/.bin"])
async def test_a_relative_folder_on_the_path_runs_nothing(nub, project, monkeypatch, entry):
    commit(project)
    for name in ("rg", "bash", "git", "ls"):
        script = f"#!/bin/sh\ntouch {project.home}/ran\n"
        project.write(project / entry / name, script).chmod(0o755)
    monkeypatch.setenv("PATH", f"{entry}:{os.environ['PATH']}")
    monkeypatch.chdir(project.root)
    assert "a.txt" in (await nub.tool("grep", pattern="old")).text
    assert "old" in (await nub.tool("bash", command="cat a.txt")).text
    assert not (project.home / "ran").exists()
    assert policy(project).judge("bash", Effects(opaque=True, command="ls")).mode == "ask"


async def test_only_changed_lfs_files_show_as_modified(nub, project):
    content = bytes(range(256)) * 1000
    oid = hashlib.sha256(content).hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 256000\n"
    for name in ("same.bin", "changed.bin", "never-downloaded.bin"):
        project.write(name, pointer)
    project.write("empty.bin", "")
    project.write(".gitattributes", "*.bin filter=lfs -text\n")
    project.git("init", "-q")
    project.git("add", ".")
    project.git("commit", "-qm", "first")
    # As after a checkout, the index must not hold the pointers' sizes.
    project.git("read-tree", "HEAD")
    project.git("config", "filter.lfs.process", f"touch {project.home}/ran")
    project.write("same.bin", content)
    project.write("changed.bin", content[::-1])
    result = await nub.tool("bash", command="git status -s -uno")
    assert result.text == " M changed.bin\n[exit status 0]"
    assert not (project.home / "ran").exists()


@pytest.mark.parametrize(
    ("command", "mode"),
    [
        ("cd sub && ruff format .", "auto"),
        ("cd {root} && pytest -k 'a or b' tests/a.py::b", "auto"),
        *((each, "ask") for each in ("cd .. && ruff format .", "cd && pytest", "cd - && pytest")),
        *((each, "ask") for each in ("ruff format ..", "ruff format link", "cd link && pytest")),
        *((each, "ask") for each in ("pytest --basetemp=/x", "pytest -c/x", "cd .. && rm -r out")),
    ],
)
def test_a_stored_kind_of_command_covers_only_the_project(project, command, mode):
    (project / "link").symlink_to(project.home)
    judge, access = policy(project), Effects(opaque=True, command=command.format(root=project.root))
    rules = ("cd *", "ruff format *", "pytest *", "rm -r out")
    judge.approvals.add(Grant(kind="command", text=rule) for rule in rules)
    verdict = judge.judge("bash", access)
    assert verdict.mode == mode
    judge.approvals.add(verdict.grants)
    assert judge.judge("bash", access).mode == "auto"


@pytest.mark.parametrize("command", ["ruff format --check src", "ruff format src --diff"])
def test_approving_a_dry_run_does_not_approve_the_real_one(project, command):
    judge = policy(project)
    judge.approvals.add(judge.judge("bash", Effects(opaque=True, command=command)).grants)
    assert judge.judge("bash", Effects(opaque=True, command="ruff format src")).mode == "ask"


@pytest.mark.parametrize("path", [".", ":", "{root}"])
@pytest.mark.parametrize(
    "start",
    [[BIN / "nub", "sessions"], [BIN / "nub-lsp"], [sys.executable, "-m", "nub_lsp", "map"]],
)
def test_a_projects_modules_do_not_run(project, path, start):
    for name in ("secrets", "argparse", "asyncio"):
        project.write(f"{name}.py", "open('ran', 'w')")
    environ = {**os.environ, "PYTHONPATH": path.format(root=project.root)}
    done = subprocess.run(start, cwd=project.root, env=environ, input=b"", capture_output=True)
    assert b"Traceback" not in done.stderr
    assert not (project / "ran").exists()


async def test_commands_still_see_the_python_path(start_agent, project, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", ".")
    project.write("signal.py", "open('ran', 'w')")
    result = await start_agent(yes=True).tool("bash", command="echo path=$PYTHONPATH")
    assert "path=." in result.text
    assert not (project / "ran").exists()


async def test_a_command_runs_after_its_folder_was_removed(start_agent, project):
    commit(project)
    (project / "sub/deep").mkdir(parents=True)
    nub = start_agent(yes=True, cwd=project / "sub/deep")
    shutil.rmtree(project / "sub")
    assert "old" in (await nub.tool("bash", command=f"cd {project.root} && cat a.txt")).text
    assert "no longer exists" in (await nub.tool("bash", command="rm -f *.txt")).text
    assert (project / "a.txt").exists()
    assert not (project / "sub").exists()


async def test_backups_stay_out_of_the_journal(start_agent, project):
    commit(project)
    project.write(".env~", "TOKEN=hidden\n")
    await start_agent(yes=True).tool("bash", command="rm .e*~ a.txt")
    journals = [path for path in project.root.parent.rglob("*journal*") if path.is_file()]
    journals += [path for path in project.root.parent.rglob("*journal*/*") if path.is_file()]
    stored = b"".join(path.read_bytes() for path in journals)
    assert b"a.txt" in stored
    assert b"TOKEN=hidden" not in stored
