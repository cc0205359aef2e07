"""Child processes that cannot outlive nub."""

import asyncio
import contextlib
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

from nub_lsp.platform.environment import for_children

if sys.platform == "win32":
    from nub_lsp.platform.windows.process_tree import ProcessTree, exists, wait_for_exit
else:
    from nub_lsp.platform.posix.process_tree import ProcessTree, exists, wait_for_exit

STOP_SECONDS = 2


@dataclass(eq=False)
class Process:
    """A program and everything that it starts. Whoever starts one must `stop` it."""

    _tree: ProcessTree
    left_others: bool = False  # running, when the program itself ended

    @classmethod
    async def start(
        cls,
        argv: Sequence[str],
        cwd: Path,
        environ: Mapping[str, str],
        *,
        stdin: int = DEVNULL,
        stderr: int = STDOUT,
    ) -> "Process":
        return cls(await ProcessTree.start(argv, cwd, for_children(environ), stdin, stderr))

    @property
    def stdin(self) -> asyncio.StreamWriter:
        assert self._tree.root.process.stdin, "started without stdin=PIPE"
        return self._tree.root.process.stdin

    @property
    def stdout(self) -> asyncio.StreamReader:
        assert self._tree.root.process.stdout
        return self._tree.root.process.stdout

    @property
    def stderr(self) -> asyncio.StreamReader:
        assert self._tree.root.process.stderr, "started without stderr=PIPE"
        return self._tree.root.process.stderr

    async def status(self) -> int:
        """Wait, once, for the program itself. As in a shell, a signal gives 128 and its number."""
        status, self.left_others = await self._tree.program_ended()
        return status

    async def ended(self) -> None:
        """Wait for all that it started, too. Its output must have been read to the end."""
        await self._tree.all_ended()

    def kill(self) -> None:
        """Have them all ended, without waiting for it."""
        self._tree.kill()

    async def stop(self) -> None:
        """End them all, and wait for it. Nobody else may be reading `stdout`."""
        self.kill()
        # One that we may not signal, such as a child of sudo, can hold the pipe for good.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(STOP_SECONDS):
                while await self.stdout.read(2**16):
                    pass
                await self.ended()
        self.close_pipes()

    def close_pipes(self) -> None:
        """Give up on the output of a process that could not be ended."""
        self._tree.root.close_pipes()


async def run_to_end(
    argv: Sequence[str], cwd: Path, environ: Mapping[str, str] = os.environ
) -> tuple[int, bytes]:
    """Run one of nub's own helpers, such as git, and return its status and standard output."""
    process = await Process.start(argv, cwd, environ, stderr=DEVNULL)
    try:
        output = await process.stdout.read()
        return await process.status(), output
    finally:
        await process.stop()


async def run_with_errors(
    argv: Sequence[str], cwd: Path, on_start: Callable[[], None]
) -> tuple[int, bytes, bytes]:
    """Run a helper as `run_to_end` does, and return its error output too."""
    process = await Process.start(argv, cwd, os.environ, stderr=PIPE)
    try:
        on_start()
        output, errors = await asyncio.gather(process.stdout.read(), process.stderr.read())
        return await process.status(), output, errors
    finally:
        await process.stop()


async def until_gone(pid: int, then: Callable[[], None]) -> None:
    """Call `then` when another process ends. One that we never saw may be outside our container."""
    if pid > 0 and exists(pid):
        await wait_for_exit(pid)
        then()
