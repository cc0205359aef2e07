"""Child processes that cannot outlive nub. With keeper.py, the home of POSIX process handling."""

import asyncio
import contextlib
import marshal
import os
import socket
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

from nub_lsp.platform.environment import for_children

_KEEPER = str(Path(__file__).with_name("keeper.py"))


@dataclass
class Process:
    """A program and everything that it starts. Whoever starts one must `stop` it."""

    _keeper: asyncio.subprocess.Process
    _status: asyncio.StreamReader
    _lifeline: asyncio.StreamWriter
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
        ours, theirs = socket.socketpair()
        with theirs:
            status, lifeline = await asyncio.open_connection(sock=ours)
            lifeline.write(marshal.dumps((list(argv), for_children(environ))))
            try:
                keeper = await asyncio.create_subprocess_exec(
                    *(sys.executable, "-I", "-S", _KEEPER, str(theirs.fileno())),
                    cwd=cwd,
                    env=environ,
                    stdin=stdin,
                    stdout=PIPE,
                    stderr=stderr,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,  # no terminal, so nothing can prompt on the user's
                )
            except BaseException:
                lifeline.close()
                raise
        return cls(keeper, status, lifeline)

    @property
    def stdin(self) -> asyncio.StreamWriter:
        assert self._keeper.stdin, "started without stdin=PIPE"
        return self._keeper.stdin

    @property
    def stdout(self) -> asyncio.StreamReader:
        assert self._keeper.stdout
        return self._keeper.stdout

    @property
    def stderr(self) -> asyncio.StreamReader:
        assert self._keeper.stderr, "started without stderr=PIPE"
        return self._keeper.stderr

    async def status(self) -> int:
        """Wait, once, for the program itself. As in a shell, a signal gives 128 and its number."""
        code, others = map(int, (await self._status.readline() or b"-9 0").split())
        self.left_others = bool(others)
        return code if code >= 0 else 128 - code

    async def ended(self) -> None:
        """Wait for all that it started, too. Its output must have been read to the end."""
        await self._keeper.wait()

    def kill(self) -> None:
        """Have them all ended, without waiting for it."""
        self._lifeline.close()

    async def stop(self) -> None:
        """End them all, and wait for it. Nobody else may be reading `stdout`."""
        self.kill()
        # One that we may not signal, such as a child of sudo, can hold the pipe for good.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(2):
                while await self.stdout.read(2**16):
                    pass
                await self.ended()


async def run_to_end(argv: Sequence[str], cwd: Path) -> tuple[int, bytes]:
    """The status and the standard output of one of nub's own helpers, such as git."""
    process = await Process.start(argv, cwd, os.environ, stderr=DEVNULL)
    try:
        output = await process.stdout.read()
        return await process.status(), output
    finally:
        await process.stop()


async def run_with_errors(argv: Sequence[str], cwd: Path) -> tuple[int, bytes, bytes]:
    """Run a helper as `run_to_end` does, and return its error output too."""
    process = await Process.start(argv, cwd, os.environ, stderr=PIPE)
    try:
        output, errors = await asyncio.gather(process.stdout.read(), process.stderr.read())
        return await process.status(), output, errors
    finally:
        await process.stop()


async def until_gone(pid: int, then: Callable[[], None]) -> None:
    """Call `then` when another process ends. One that we never saw may be outside our container."""
    if pid <= 0 or not _exists(pid):
        return
    try:
        descriptor = os.pidfd_open(pid)  # no polling, where the system has it
    except (AttributeError, OSError):
        while _exists(pid):
            await asyncio.sleep(1)
    else:
        loop, ended = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(descriptor, ended.set)
        try:
            await ended.wait()
        finally:
            loop.remove_reader(descriptor)
            os.close(descriptor)
    then()


def _exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except (OSError, OverflowError) as error:
        return isinstance(error, PermissionError)
    return True
