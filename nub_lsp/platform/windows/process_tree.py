"""Starts a program in a job object. Windows ends the job's processes when nub lets go or dies."""

import asyncio
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil
import pywintypes
import win32api
import win32con
import win32job

assert sys.platform == "win32"

_POLL_SECONDS = 0.01
_SLOW_POLL_SECONDS = 0.2
_KILLED = 137  # the status that a shell gives to a killed program


@dataclass
class ProcessTree:
    root: asyncio.subprocess.Process
    _job: int

    @classmethod
    async def start(
        cls, argv: Sequence[str], cwd: Path, environ: dict[str, str], stdin: int, stderr: int
    ) -> "ProcessTree":
        root = await asyncio.create_subprocess_exec(
            *argv,
            cwd=cwd,
            env=environ,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            # Suspended, so that it starts nothing before it is in the job. A hidden console of
            # its own keeps it from prompting on the user's.
            creationflags=win32con.CREATE_SUSPENDED | subprocess.CREATE_NO_WINDOW,
        )
        try:
            job = _job_around(root.pid)
            psutil.Process(root.pid).resume()
        except (pywintypes.error, psutil.Error) as error:
            root.kill()
            raise OSError(0, f"it cannot be put in a job object: {error}") from error
        return cls(root, job)

    async def program_ended(self) -> tuple[int, bool]:
        """Return the program's status, and whether it left other processes running."""
        while self.root.returncode is None:  # `wait` would also wait for the pipes to close
            await asyncio.sleep(_POLL_SECONDS)
        return self.root.returncode, self._has_members()

    async def all_ended(self) -> None:
        await self.root.wait()
        while self._has_members():
            await asyncio.sleep(_SLOW_POLL_SECONDS)

    def kill(self) -> None:
        win32job.TerminateJobObject(self._job, _KILLED)

    def _has_members(self) -> bool:
        kind = win32job.JobObjectBasicAccountingInformation
        return bool(win32job.QueryInformationJobObject(self._job, kind)["ActiveProcesses"])


def _job_around(pid: int) -> int:
    job: int = win32job.CreateJobObject(None, "")  # type: ignore[func-returns-value,assignment]
    kind = win32job.JobObjectExtendedLimitInformation
    limits = win32job.QueryInformationJobObject(job, kind)
    limits["BasicLimitInformation"]["LimitFlags"] |= win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
    win32job.SetInformationJobObject(job, kind, limits)
    rights = win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE
    win32job.AssignProcessToJobObject(job, win32api.OpenProcess(rights, False, pid))
    return job


def exists(pid: int) -> bool:
    return pid < 2**31 and psutil.pid_exists(pid)


async def wait_for_exit(pid: int) -> None:
    """Wait for a process that is not nub's child."""
    try:
        process = psutil.Process(pid)
    except psutil.NoSuchProcess:
        return
    while process.is_running():  # unlike `exists`, this notices when the id is used again
        await asyncio.sleep(1)
