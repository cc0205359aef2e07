import socket

import pytest

from nub_lsp.cli.doctor.checks import doctor
from nub_lsp.cli.setup import helix, zed
from nub_lsp.platform.shells import bash_program
from tests.support.endpoint import Failure, call
from tests.support.project import BIN

PING = call("ping", text="ok")
KEY = "sk-0123456789abcdef"


@pytest.fixture
def examine(nub, capsys, monkeypatch):
    monkeypatch.setenv("PATH", str(BIN))

    async def examine():
        capsys.readouterr()
        status = await doctor(nub.session)
        report = capsys.readouterr().out
        faults = [" ".join(line.split()[1:]) for line in report.splitlines() if line[:5] == "fault"]
        assert status == bool(faults)
        return faults, report

    return examine


def test_all_is_well_and_nothing_is_written(project, endpoint):
    endpoint.script(PING)
    done = project.nub("doctor")
    topics = [line.split()[1] for line in done.stdout.splitlines()]
    tools = "ripgrep git" if bash_program() else "ripgrep git bash"
    assert " ".join(topics) == f"configuration trust endpoint tools {tools} Neovim Helix Emacs Zed"
    assert (done.returncode, list(project.root.iterdir())) == (0, [])


async def test_a_mistake_in_the_configuration_stops_no_other_check(examine, project):
    project.configure('modle = "x"')
    (fault,), report = await examine()
    assert "nearest valid key is `model`" in fault
    assert "install it; without it searching" in report


async def test_an_unapproved_endpoint_is_not_contacted(examine, project, endpoint):
    url = endpoint.url.replace("://", "://me:hunter2@") + "?key=hunter3"
    project.write(".nub/config.toml", f'[[endpoint]]\nname = "theirs"\nbase_url = "{url}"')
    (fault,), report = await examine()
    assert ("theirs" in fault, "nub trust" in fault, "hunter" in report) == (True, True, False)
    assert (endpoint.requests, endpoint.lookups) == ([], [])


async def test_what_needs_approval_is_named_without_its_arguments(examine, project, endpoint):
    server = f'[[mcp]]\nname = "notes"\ncommand = "x"\nargs = ["--token", "{KEY}"]'
    project.write(".nub/config.toml", f'{server}\n[[check]]\npaths = ["*"]\nrun = "K={KEY} make"')
    endpoint.script(PING)
    faults, report = await examine()
    assert [fault.partition(" is not")[0] for fault in faults] == [
        'trust mcp server "notes" in .nub/config.toml',
        "trust check in .nub/config.toml",
    ]
    assert KEY not in report


async def test_a_refused_key_is_named_but_not_printed(examine, project, endpoint, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    path = project.home / ".config/nub/config.toml"
    path.write_text(path.read_text() + 'api_key = "env:MY_KEY"\n')
    endpoint.script(Failure(401, {"error": {"message": f"wrong key {KEY}"}}))
    (fault,), report = await examine()
    assert (fault.split()[0], "MY_KEY" in fault, KEY in report) == ("endpoint", True, False)


async def test_having_no_model_is_a_fault(examine, project, monkeypatch):
    (project.home / ".config/nub/config.toml").unlink()
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for name in ("OLLAMA_HOST", "LLAMACPP_HOST", "LMSTUDIO_HOST"):
            monkeypatch.setenv(name, f"127.0.0.1:{unused.getsockname()[1]}")
        (fault,), report = await examine()
    assert ("no model is set up" in fault, "nub setup local" in report) == (True, True)


async def test_a_model_that_calls_no_tool_is_a_fault(examine, endpoint):
    endpoint.script("pong")
    (fault,), _ = await examine()
    assert "choose a model that can call tools" in fault


async def test_an_editors_outdated_set_up_is_a_fault(examine, project, endpoint):
    await helix.set_up(yes=True, undo=False)
    path = project.home / ".config/helix/languages.toml"
    path.write_text(path.read_text() + '[[language]]\nname = "odin"\n')
    project.write(project.home / ".emacs.d/nub.el", ";;; nub.el --- nub, of last year")
    gone = '{"agent_servers": {"nub": {"command": "/gone/nub-lsp"}}}'
    project.write(project.home / ".config/zed/settings.json", gone)
    endpoint.script(PING)
    (in_helix, in_emacs, in_zed), _ = await examine()
    assert "no server for odin; run `nub setup helix`" in in_helix
    assert "run `nub setup emacs`" in in_emacs
    assert "run `nub setup zed`" in in_zed
    await zed.set_up(yes=True, undo=False)
    endpoint.script(PING)
    assert (await examine())[0] == [in_helix, in_emacs]


async def test_a_sandbox_that_cannot_start_is_a_fault(examine, project, endpoint):
    project.permit('sandbox = "workspace"')
    endpoint.script(PING)
    (fault,), _ = await examine()
    assert fault.startswith("sandbox there is none")
