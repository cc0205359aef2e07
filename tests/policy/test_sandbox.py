"""Real bubblewrap, on scratch folders and the test's own endpoint."""

import os
import shutil
import socket
import sys
import tempfile

import pytest

from tests.support.waiting import processes_in, program

SANDBOX = 'sandbox = "workspace"\ndeny_paths = ["conf/secret", "vault/", "~/diary"]'


@pytest.fixture
async def run(nub, project):
    program("bwrap", "install bubblewrap")
    project.permit(SANDBOX)

    async def run(script):
        """Through a file, so that the sandbox is tested and not the judging of commands."""
        project.write("script", script)
        result = await nub.tool("bash", command="sh -e script")
        assert nub.person.asked == []
        return result

    return run


async def test_it_writes_only_in_the_workspace_and_its_own_temporary_folder(run, nub, project):
    assert not (await run("echo a > inside; echo b > $TMPDIR/t; echo c > /tmp/u")).is_error
    assert project.read("inside") == "a\n"
    scratch = (await run("cat /tmp/t >/dev/null; echo $TMPDIR")).text.split()[0]
    assert (await nub.tool("read", path=f"{scratch}/u")).text == "1\tc"
    with tempfile.TemporaryDirectory(dir=os.path.dirname(__file__)) as outside:
        refusal = "No such file" if outside.startswith(("/tmp/", "/var/tmp/")) else "Read-only"
        assert refusal in (await run(f"touch {outside}/x")).text
    await run("touch ../beside ~/x")
    assert not (project / "../beside").exists()
    await nub.api.aclose()
    assert not os.path.exists(scratch)


async def test_denied_paths_cannot_be_read_even_after_a_move(run, project, monkeypatch):
    names = (".env", "ignored/.env.local", "conf/secret", "vault/x", project.home / "diary")
    names += (".devcontainer/.env", ".devcontainer/.vscode/k.pem")
    for name in (*names, project.home / ".ssh/id_rsa", project.home / ".local/state/nub/x"):
        project.write(name, "hunter2")
    project.write(".gitignore", "ignored\n")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{project.home}/bin")  # brings home into view
    project.write(project.home / "visible", "hunter1")
    await run("mv conf moved || true; umount .env || true; ln .env link || true")
    found = (await run("grep -rs 'hunter[0-9]' . ~")).text
    assert "hunter1" in found
    assert "hunter2" not in found


async def test_a_denied_file_in_gits_history_is_not_shown_either(run, nub, project):
    project.git("init", "-q")
    project.write(".env", "hunter2")
    project.git("add", ".env")
    project.git("commit", "-qm", "first")
    assert ".env, which is denied" in (await nub.tool("bash", command="git show")).text
    project.write("open", "seen")
    result = await nub.tool("bash", command="grep -rs --exclude-dir=.nub seen .")
    assert result.text.startswith("./open:seen")


async def test_what_runs_later_cannot_be_changed(run, project):
    project.git("init", "-q")
    project.write(".envrc", "")
    project.write("a.code-workspace", "")
    project.write(".devcontainer/.env", "")
    for script in (
        *("echo x > .git/hooks/pre-commit", "git config core.pager x", "echo . > .git/commondir"),
        *(
            "mv .git aside",
            "echo x > .nub/config.toml",
            "mv .nub aside",
            "echo x > .envrc",
            "rm a.code-workspace",
            "touch .devcontainer/new",
        ),
    ):
        assert (script, (await run(script)).is_error) == (script, True)
    await run("mkdir -p ~/.config/nub; echo broken > ~/.config/nub/config.toml")
    assert not (await run("git status")).is_error


async def test_there_is_no_network_unless_it_is_allowed(run, project, endpoint):
    fetch = f"import urllib.request as r; r.urlopen('{endpoint.url}/models')"
    assert "refused" in (await run(script := f'{sys.executable} -c "{fetch}"')).text
    project.permit(f"{SANDBOX}\nsandbox_network = true")
    assert not (await run(script)).is_error


async def test_a_socket_in_the_shared_temporary_folder_is_out_of_sight(run):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as ours:
        ours.bind(f"{folder}/s")
        assert (await run(f"test -e {folder}/s")).is_error


async def test_jobs_and_checks_are_confined_and_end_with_nub(run, nub, project):
    project.configure(
        f'[[check]]\nrun = "touch ../beside; touch checked"\n[permissions]\n{SANDBOX}'
    )
    await nub.ask("/check")
    assert ((project / "checked").exists(), (project / "../beside").exists()) == (True, False)
    await nub.tool("bash", command="setsid sleep 600 & echo up; sleep 600", background=True)
    await nub.tool("job", id=1, until="up")
    await nub.api.aclose()
    assert processes_in(project.root) == []


async def test_without_bubblewrap_nub_says_so_and_asks(start_agent, project, tmp_path, monkeypatch):
    (tmp_path / "bash").symlink_to(shutil.which("bash"))
    monkeypatch.setenv("PATH", str(tmp_path))
    project.permit(f'{SANDBOX}\nbash = "auto"\nallow_bash = ["*"]')
    nub = start_agent()
    assert (await nub.tool("bash", command="echo hi")).is_error
    assert "no sandbox, as bubblewrap is not installed" in nub.person.asked[0].title
    assert "confirmation" in (await start_agent(attended=False).tool("bash", command="true")).text
    nub = start_agent(yes=True)
    assert not (await nub.tool("bash", command="true")).is_error
    assert "unconfined" in nub.notices


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        ("", 'sandbox = "workspace"'),
        (SANDBOX, 'sandbox = "off"'),
        ("", "sandbox_network = true"),
        ("", 'sandbox_write = ["~"]'),
    ],
)
async def test_a_projects_own_setting_needs_trust(nub, project, mine, theirs):
    project.permit(mine)
    project.write(".nub/config.toml", f"[permissions]\n{theirs}")
    await nub.ask("go", "ok")
    assert f"skipped permissions.{theirs}" in nub.notices


async def test_a_status_starts_no_configured_program_here_either(run, nub, project):
    project.git("init", "-q")
    project.git("config", "core.fsmonitor", "touch ran; false")
    assert not (await nub.tool("bash", command="git status")).is_error
    assert not (project / "ran").exists()
    await run("git status")  # a script's own calls are only confined
    assert (project / "ran").exists()


async def test_package_caches_and_named_folders_can_be_written(run, nub, project):
    (project.home / ".cache/uv").mkdir(parents=True)
    (project / "build").symlink_to(project.home)
    project.permit(f'{SANDBOX}\nsandbox_write = ["~/data", "build"]')
    assert not (await run("touch ~/.cache/uv/a ~/data/b")).is_error
    await run("touch ~/c ~/.cache/d")
    assert not (await nub.tool("bash", command="echo e > .nub/scratch/e")).is_error
    names = (".cache/uv/a", "data/b", "c", ".cache/d")
    assert [(project.home / name).exists() for name in names] == [True, True, False, False]


async def test_a_command_leaves_the_sandbox_only_by_asking_each_time(run, start_agent, project):
    project.git("init", "-q")
    project.write("a", "")
    nub = start_agent(yes=True)
    nub.person.answers = ["Allow", "Allow"]
    assert not (await nub.tool("bash", command="git add a")).is_error
    assert not (await nub.tool("bash", command="touch ../beside", unsandboxed=True)).is_error
    assert (project / "../beside").exists()
    assert "refused" in (await nub.tool("bash", command="git add a")).text
    assert {prompt.choices for prompt in nub.person.asked} == {("Deny", "Allow")}
    unattended = start_agent(attended=False, yes=True)
    assert "confirmation" in (await unattended.tool("bash", command="id", unsandboxed=True)).text
    assert "Read-only" in (await unattended.tool("bash", command="git rm --cached a")).text
