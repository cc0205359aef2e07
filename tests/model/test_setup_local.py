import os
import sys

import psutil
import pytest

from nub_lsp.cli.setup.local import set_up
from nub_lsp.core.errors import NubError, UsageError
from nub_lsp.model.local import suggestion
from nub_lsp.platform.system import memory_gb
from tests.support.endpoint import Failure, Raw
from tests.support.endpoint.ollama import line
from tests.support.systems import posix_only, write_program

WANTED = suggestion(memory_gb()).name
PROGRESS = [
    {"status": "pulling manifest"},
    {"digest": "a", "total": 4 * 10**9},
    {"digest": "a", "total": 4 * 10**9, "completed": 2 * 10**9},
    {"digest": "a", "total": 4 * 10**9, "completed": 4 * 10**9},
    {"digest": "b", "total": 100, "completed": 100},
]


class FakeOllama:
    """An `ollama` program, and the API that answers while it runs."""

    def __init__(self, endpoint, folder):
        self.models, self.pulled, self.ending = {"plain": []}, [], {"status": "success"}
        self.running = False
        self._pid_file = folder / "pid"
        self.install(f"open({str(self._pid_file)!r}, 'w').write(str(os.getpid())); time.sleep(60)")
        endpoint.pages = {"/api/tags": self._tags, "/api/show": self._show, "/api/pull": self._pull}

    def install(self, script):
        path = self._pid_file.with_name("ollama")
        self.program = write_program(path, f"import os, sys, time\n{script}")

    @property
    def pid(self):
        return int(self._pid_file.read_text() or 0) if self._pid_file.exists() else 0

    def _tags(self, _):
        up = self.running or self.pid
        return {"models": [{"name": name} for name in self.models]} if up else Failure(503, "")

    def _show(self, request):
        return {"capabilities": self.models[request["model"]]}

    def _pull(self, request):
        self.pulled.append(request["model"])
        return Raw([line(event) for event in [*PROGRESS, self.ending]])


@pytest.fixture
def ollama(endpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", endpoint.origin)
    monkeypatch.setenv("PATH", str(tmp_path))
    return FakeOllama(endpoint, tmp_path)


def assert_ended(pid):
    assert pid
    assert not psutil.pid_exists(pid)


@pytest.mark.parametrize(
    ("memory", "name"), [(4.1, "qwen3.5:2b"), (16.5, "qwen3.5:9b"), (33.4, "qwen3-coder:30b")]
)
def test_the_model_fits_the_memory(memory, name):
    assert suggestion(memory).name == name


async def test_nothing_to_do(ollama, capsys):
    ollama.running, ollama.models["able"] = True, ["tools"]
    assert await set_up(yes=False) == 0
    assert "nub --model ollama/able" in capsys.readouterr().out
    assert not ollama.pulled


async def test_ollama_is_started_for_the_download_only(ollama, capsys):
    assert await set_up(yes=True) == 0
    said = capsys.readouterr().out
    assert ollama.pulled == [WANTED]
    assert all(words in said for words in ("50% of 4.0 GB", "100%", "`ollama serve`", WANTED))
    assert_ended(ollama.pid)


@pytest.mark.parametrize(
    ("ending", "words"), [({"error": "no space left"}, "no space left"), ({}, "broke off")]
)
async def test_a_failed_download_stops_ollama_too(ending, words, ollama):
    ollama.ending = ending
    with pytest.raises(NubError, match=words):
        await set_up(yes=True)
    assert_ended(ollama.pid)


async def test_nothing_happens_unasked(ollama):
    with pytest.raises(UsageError, match="--yes"):
        await set_up(yes=False)
    assert (ollama.pid, ollama.pulled) == (0, [])


@pytest.fixture
def keyboard(monkeypatch):
    """The far end of a terminal that is this process's standard input."""
    far_end, terminal = os.openpty()
    original = os.dup(0)
    os.dup2(terminal, 0)
    with open(far_end, "wb", 0) as keys, open(terminal) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield keys
    os.dup2(original, 0)
    os.close(original)


@posix_only
@pytest.mark.parametrize(("typed", "code", "pulled"), [(b"y\n", 0, [WANTED]), (b"\n", 2, [])])
async def test_a_terminal_is_asked(typed, code, pulled, ollama, keyboard):
    ollama.running = True
    keyboard.write(typed)
    assert (await set_up(yes=False), ollama.pulled, ollama.pid) == (code, pulled, 0)


async def test_ollama_that_cannot_start(ollama):
    ollama.install("print('starting', flush=True); sys.exit('Error: address in use')")
    with pytest.raises(NubError, match="ended at once: Error: address in use"):
        await set_up(yes=True)


async def test_ollama_that_is_not_installed(ollama):
    ollama.program.unlink()
    with pytest.raises(UsageError, match="not installed"):
        await set_up(yes=True)
