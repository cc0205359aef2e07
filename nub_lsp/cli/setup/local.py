"""`nub setup local`: gives Ollama a model that can work with tools."""

import asyncio
import os
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from nub_lsp.cli.printer import DONE, WRONG_USAGE
from nub_lsp.cli.setup.changes import confirmed
from nub_lsp.core.display import escape_controls, one_line
from nub_lsp.core.errors import NubError, UsageError
from nub_lsp.model.local import Ollama, suggestion
from nub_lsp.platform.processes import Process
from nub_lsp.platform.system import memory_gb

_START_SECONDS = 60
_BAR_WIDTH = 30


async def set_up(yes: bool, undo: bool = False) -> int:
    """Get Ollama a suitable model. Raise UsageError if that cannot begin, or else NubError."""
    if undo:
        raise UsageError("to remove a model, run `ollama rm NAME`")
    ollama = Ollama(os.environ)
    models = await ollama.suitable_models()
    if models:
        _report(models[0])
        return DONE
    is_running = models is not None
    if not is_running and not ollama.provider.is_on_this_machine:
        raise UsageError(f"Ollama does not answer at {ollama.provider.address}; check OLLAMA_HOST")
    if not is_running and not shutil.which("ollama"):
        raise UsageError("Ollama is not installed; get it from https://ollama.com/download")

    memory = memory_gb()
    wanted = suggestion(memory)
    download = f"download {wanted.name} ({wanted.download_gb:g} GB)"
    print(f"This machine has {memory:.0f} GB of memory.")
    if is_running:
        print(f"Ollama has no model that can call tools, so nub will {download}.")
    else:
        print(f"nub will start Ollama for a while and, if it has no suitable model, {download}.")
    if not await confirmed(yes):
        return WRONG_USAGE

    if is_running:
        _report(await _download(ollama, wanted.name))
        return DONE
    async with _serving(ollama) as models:
        model = models[0] if models else await _download(ollama, wanted.name)
    print("Ollama is stopped again, as nothing that nub starts outlives it.")
    print("Keep `ollama serve` running, or Ollama's own app or service.")
    _report(model)
    return DONE


def _report(model: str) -> None:
    print(f"{escape_controls(model)} is ready: nub --model ollama/{escape_controls(model)}")


@asynccontextmanager
async def _serving(ollama: Ollama) -> AsyncIterator[list[str]]:
    """Run `ollama serve` for the length of the block, and yield its suitable models."""
    server = await Process.start(["ollama", "serve"], Path.home(), os.environ)
    log = asyncio.create_task(_last_line_of(server))
    try:
        deadline = asyncio.get_running_loop().time() + _START_SECONDS
        while (models := await ollama.suitable_models()) is None:
            await asyncio.wait([log], timeout=0.1)
            if log.done():
                raise NubError(f"`ollama serve` ended at once: {log.result()}")
            if asyncio.get_running_loop().time() > deadline:
                raise NubError("Ollama did not start; run `ollama serve` to see why")
        yield models
    finally:
        log.cancel()
        await asyncio.wait([log])
        await server.stop()


async def _last_line_of(server: Process) -> str:
    """Read all of the server's output, as a full pipe would stop it. Return its last line."""
    tail = b""
    while chunk := await server.stdout.read(2**16):
        tail = (tail + chunk)[-1000:]
    return one_line(tail.decode(errors="replace").strip().rpartition("\n")[2], 300)


async def _download(ollama: Ollama, model: str) -> str:
    """Pull a model. A terminal gets a bar that is redrawn, and a log a line for each tenth."""
    live = sys.stdout.isatty()
    last_step = None
    try:
        async for done, total in ollama.pull(model):
            step = done * (1000 if live else 10) // total
            if step != last_step:
                last_step = step
                bar = ("#" * (done * _BAR_WIDTH // total)).ljust(_BAR_WIDTH, "-")
                line = f"[{bar}] {done * 100 // total:3}% of {total / 1e9:.1f} GB"
                print(f"\r{line}" if live else line, end="" if live else "\n", flush=True)
    finally:
        if live and last_step is not None:
            print()
    return model
