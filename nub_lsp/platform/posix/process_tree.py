"""Starts a program under a keeper, which ends all that it started when nub lets go or dies."""

import asyncio
import marshal
import os
import socket
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE

from nub_lsp.platform.child import Child, start_child

assert sys.platform != "win32"

CAN_ADOPT_ORPHANS = sys.platform == "linux"
_KEEPER = str(Path(__file__).with_name("keeper.py"))
_KILLED = b"-9 0"  # stands for the report of a keeper that died before it could give one


@dataclass(eq=False)
class ProcessTree:
    root: Child  # the keeper, whose streams the program inherits
    _reports: asyncio.StreamReader
    _lifeline: asyncio.StreamWriter

    @classmethod
    async def start(
        cls, argv: Sequence[str], cwd: Path, environ: dict[str, str], stdin: int, stderr: int
    ) -> "ProcessTree":
        ours, theirs = socket.socketpair()
        with theirs:
            reports, lifeline = await asyncio.open_connection(sock=ours)
            try:
                keeper = await start_child(
                    [sys.executable, "-I", "-S", _KEEPER, str(theirs.fileno())],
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
        # Only now: asyncio kills a keeper whose start is cancelled, and its program would live on.
        lifeline.write(marshal.dumps((list(argv), environ, CAN_ADOPT_ORPHANS)))
        return cls(keeper, reports, lifeline)

    async def program_ended(self) -> tuple[int, bool]:
        """Return the program's status, and whether it left other processes running."""
        code, others = map(int, (await self._reports.readline() or _KILLED).split())
        status = code if code >= 0 else 128 - code
        return status, bool(others)

    async def all_ended(self) -> None:
        await self.root.process.wait()

    def kill(self) -> None:
        self._lifeline.close()


def exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except (OSError, OverflowError) as error:
        return isinstance(error, PermissionError)
    return True


async def wait_for_exit(pid: int) -> None:
    """Wait for a process that is not nub's child. Only Linux can do that without polling."""
    descriptor = _descriptor_of(pid)
    if descriptor is None:
        while exists(pid):
            await asyncio.sleep(1)
        return
    loop = asyncio.get_running_loop()
    ended = asyncio.Event()
    loop.add_reader(descriptor, ended.set)
    try:
        await ended.wait()
    finally:
        loop.remove_reader(descriptor)
        os.close(descriptor)


def _descriptor_of(pid: int) -> int | None:
    if sys.platform != "linux":
        return None
    try:
        return os.pidfd_open(pid)
    except (AttributeError, OSError):  # an old kernel, or a Python built for one
        return None
