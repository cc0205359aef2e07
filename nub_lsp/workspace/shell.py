"""Runs shell commands so that they neither wait for a person nor run for ever."""

import asyncio
import codecs
import contextlib
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from nub_lsp.core.errors import ToolError
from nub_lsp.workspace.output import Output
from nub_lsp.workspace.process import Process

UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "true",
    "VISUAL": "true",
    "GIT_EDITOR": "true",
    "GIT_SEQUENCE_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "NO_COLOR": "1",
    "TERM": "dumb",
    "PYTHONUNBUFFERED": "1",
}
LIVE_BYTES = 2**20  # a flood would freeze the editor that shows it
LAST_WORDS_SECONDS = 0.2


@dataclass(frozen=True)
class Finished:
    output: str
    status: int | None  # None: it ran out of time


class Shell:
    def __init__(self) -> None:
        self._lingering: set[asyncio.Task[None]] = set()

    async def run(
        self,
        command: str,
        *,
        cwd: Path,
        environ: Mapping[str, str],
        timeout: float,
        overflow: Path,
        show: Callable[[str], None],
    ) -> Finished:
        """What the command leaves in the background runs on, unheard, until `aclose`."""
        argv = [shutil.which("bash") or "/bin/sh", "-c", command]
        try:
            process = await Process.start(argv, cwd, {**environ, **UNATTENDED})
        except OSError as error:
            raise ToolError(f"cannot start a shell in {cwd}: {error.strerror}") from error
        output = Output(overflow)
        reading = asyncio.create_task(_read(process.stdout, output, show))
        status = None
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    status = await process.status()
                # A background process can hold the pipe open, so its end may never come.
                await asyncio.wait([reading], timeout=LAST_WORDS_SECONDS)
        finally:
            reading.cancel()
            ending = asyncio.create_task(self._see_out(process, reading, kill=status is None))
            self._lingering.add(ending)
            ending.add_done_callback(self._lingering.discard)
            output.close()
            if status is None:
                await asyncio.shield(ending)
        return Finished(output.text(), status)

    async def aclose(self) -> None:
        await asyncio.sleep(0)  # a task cancelled before its first step skips its `finally`
        for task in self._lingering:
            task.cancel()
        await asyncio.gather(*self._lingering, return_exceptions=True)

    @staticmethod
    async def _see_out(process: Process, reading: asyncio.Task[None], kill: bool) -> None:
        try:
            await asyncio.wait([reading])
            if not kill:
                await process.linger()
        finally:
            await process.stop()


async def _read(stream: asyncio.StreamReader, output: Output, show: Callable[[str], None]) -> None:
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    shown = 0
    while chunk := await stream.read(2**16):
        output.add(chunk)
        if shown < LIVE_BYTES:
            shown += len(chunk)
            show(decoder.decode(chunk) + ("\n[…]\n" if shown >= LIVE_BYTES else ""))
