"""One run of a hook's command, which may hang, flood its output, or leave children behind."""

import asyncio
import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from subprocess import PIPE
from typing import NamedTuple

from nub_lsp.core.textfile import as_text
from nub_lsp.platform.processes import Process

KEPT_BYTES = 4 * 2**20  # of each stream; JSON may hold a whole file
FLOOD_BYTES = 64 * 2**20
_LAST_WORDS_SECONDS = 0.2  # a child in the background can hold the pipes open


class HookResult(NamedTuple):
    status: int | None  # None if it did not run to its end
    stdout: str = ""
    stderr: str = ""
    problem: str = ""


class HookProcess:
    """Runs a command. `result` is set when it ends, though what it started may run on."""

    def __init__(self, argv: Sequence[str], cwd: Path, environ: Mapping[str, str]) -> None:
        self._argv = argv
        self._cwd = cwd
        self._environ = environ
        self._stdout = bytearray()
        self._stderr = bytearray()
        self._bytes_read = 0
        self.result: asyncio.Future[HookResult] = asyncio.get_running_loop().create_future()

    async def watch(self, given: bytes, seconds: float) -> None:
        """Run it with this input. After `seconds`, or at a cancel, end all that is left of it."""
        try:
            process = await Process.start(
                self._argv, self._cwd, self._environ, stdin=PIPE, stderr=PIPE
            )
        except (OSError, ValueError) as error:
            self._finish(None, f"could not be started ({error})")
            return
        feeding = asyncio.create_task(_feed(process.stdin, given))
        reading = [
            asyncio.create_task(self._read(process, process.stdout, self._stdout)),
            asyncio.create_task(self._read(process, process.stderr, self._stderr)),
        ]
        try:
            async with asyncio.timeout(seconds):
                status = await process.status()
                patience = _LAST_WORDS_SECONDS if process.left_others else None
                await asyncio.wait(reading, timeout=patience)
                self._finish(status)
                await asyncio.wait(reading)
                await process.ended()
        except TimeoutError:
            self._finish(None, f"did not end in {seconds:g} s, and was stopped")
        finally:
            self._finish(None)  # after a cancel, so that nobody waits for it for ever
            process.kill()
            for task in (feeding, *reading):
                task.cancel()
            await asyncio.wait([feeding, *reading])
            await process.stop()

    async def _read(self, process: Process, stream: asyncio.StreamReader, kept: bytearray) -> None:
        while chunk := await stream.read(2**16):
            kept += chunk[: KEPT_BYTES - len(kept)]
            self._bytes_read += len(chunk)
            if self._bytes_read > FLOOD_BYTES:
                self._finish(None, f"printed over {FLOOD_BYTES >> 20} MiB, and was stopped")
                process.kill()

    def _finish(self, status: int | None, problem: str = "") -> None:
        if self.result.done():
            return
        if status is None:
            self.result.set_result(HookResult(None, problem=problem))
            return
        if KEPT_BYTES in (len(self._stdout), len(self._stderr)):
            problem = f"printed over {KEPT_BYTES >> 20} MiB, and the rest was dropped"
        stdout, stderr = (as_text(bytes(each)).strip() for each in (self._stdout, self._stderr))
        self.result.set_result(HookResult(status, stdout, stderr, problem))


async def _feed(stdin: asyncio.StreamWriter, given: bytes) -> None:
    with contextlib.suppress(OSError), contextlib.closing(stdin):  # many hooks never read it
        stdin.write(given)
        await stdin.drain()
