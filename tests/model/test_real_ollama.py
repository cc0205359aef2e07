import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from nub_lsp.cli.setup.local import set_up
from nub_lsp.core.errors import ModelError
from tests.support.ollama import MODEL, free_port, real_ollama

pytestmark = [pytest.mark.real, pytest.mark.timeout(300), pytest.mark.xdist_group("ollama")]


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    with real_ollama(tmp_path_factory.mktemp("ollama")) as variables:
        yield variables


def test_a_turn_with_a_real_tool_call(api, ollama, home, tmp_path):
    """Ollama speaks all four APIs."""
    (home / ".config/nub").mkdir(parents=True)
    (home / ".config/nub/config.toml").write_text(
        f'[[endpoint]]\nname = "real"\nbase_url = "http://{ollama["OLLAMA_HOST"]}/v1"\n'
        f'api = "{api}"\n'
    )
    (project := tmp_path / "project").mkdir()
    (project / "hello.py").write_text("banana\n")
    run = subprocess.run(
        [Path(sys.executable).with_name("nub"), "-p", "Read hello.py"],
        cwd=project,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    assert "→ read" in run.stderr
    assert "[error]" not in run.stderr
    assert "banana" in run.stdout


async def test_nub_sets_the_window_and_nothing_is_cut_in_silence(ollama, talk):
    address = f"http://{ollama['OLLAMA_HOST']}/v1"
    native = await talk(MODEL, base_url=address, api="ollama", caps={"max_context": 512})
    assert [c.name for c in (await native.ask("Read hello.py")).calls] == ["read"]
    compatible = await talk(MODEL, base_url=address)
    assert (await compatible.model.capabilities()).served_context == 512

    native.messages[-1] = native.messages[-1].model_copy(update={"text": "word " * 2000})
    with pytest.raises(ModelError) as raised:
        await native.ask()
    assert raised.value.fault == "overflow", raised.value


async def test_an_unknown_model(ollama, talk):
    chat = await talk("absent", base_url=f"http://{ollama['OLLAMA_HOST']}", api="ollama")
    with pytest.raises(ModelError, match=r"not found.*nub models"):
        await chat.ask("hi")


async def test_setup_starts_ollama_and_stops_it_again(ollama, monkeypatch, capsys):
    port = free_port()
    for name, value in (ollama | {"OLLAMA_HOST": f"127.0.0.1:{port}"}).items():
        monkeypatch.setenv(name, value)
    assert await set_up(yes=True) == 0
    assert f"{MODEL}:latest is ready" in capsys.readouterr().out
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def test_the_live_check(ollama, project):
    (project.home / ".config/nub/config.toml").write_text('[[endpoint]]\nname = "ollama"\n')
    run = subprocess.run(
        [Path(sys.executable).with_name("nub"), "doctor", "--live"],
        cwd=project.root,
        env=os.environ | ollama,
        capture_output=True,
        text=True,
    )
    print(run.stdout)
    for check in ("model", "tool call", "streaming", "usage"):
        assert re.search(rf"\| {check} +\| ok ", run.stdout), run.stderr
