"""Starts a program in a job object. Windows ends the job's processes when nub lets go or dies."""

import asyncio
import ctypes
import errno
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import pywintypes
import win32api
import win32con
import win32job
import win32process
import winerror

from nub_lsp.platform.child import Child, start_child
from nub_lsp.platform.programs import find_program
from nub_lsp.platform.windows.command_lines import command_line

assert sys.platform == "win32"

# Python would write to a pipe in a code page other than the console's, and fail on most characters.
_DEFAULT_VARIABLES = {"PYTHONIOENCODING": "utf-8"}
_POLL_SECONDS = 0.01
_LONGEST_PATH = 2**15
_KILLED = 137  # the status that a shell gives to a killed program


@dataclass
class ProcessTree:
    root: Child
    _job: int

    @classmethod
    async def start(
        cls, argv: Sequence[str], cwd: Path, environ: dict[str, str], stdin: int, stderr: int
    ) -> "ProcessTree":
        line = command_line([_program_path(argv[0], cwd, environ), *argv[1:]])
        options: dict[str, Any] = {
            "cwd": cwd,
            "env": _DEFAULT_VARIABLES | _with_upper_case_names(environ) | line.variables,
            "stdin": stdin,
            "stdout": subprocess.PIPE,
            "stderr": stderr,
            # Suspended, so that it starts nothing before it is in the job. A hidden console of
            # its own keeps it from prompting on the user's.
            "creationflags": win32con.CREATE_SUSPENDED | subprocess.CREATE_NO_WINDOW,
        }
        child = await start_child(line.command, **options)
        try:
            job = _job_around(child.process.pid)
            psutil.Process(child.process.pid).resume()
        except (pywintypes.error, psutil.Error) as error:
            child.process.kill()
            raise OSError(0, f"it cannot be put in a job object: {error}") from error
        return cls(child, job)

    async def program_ended(self) -> tuple[int, bool]:
        """Return the program's status, and whether it left other processes running."""
        while self.root.process.returncode is None:  # `wait` would also wait for the pipes to close
            await asyncio.sleep(_POLL_SECONDS)
        return self.root.process.returncode, self._has_members()

    async def all_ended(self) -> None:
        await self.root.process.wait()
        pause = _POLL_SECONDS
        while self._has_members():
            await asyncio.sleep(pause)
            pause = min(2 * pause, 1)

    def kill(self) -> None:
        win32job.TerminateJobObject(self._job, _KILLED)

    def _has_members(self) -> bool:
        pids = win32job.QueryInformationJobObject(self._job, win32job.JobObjectBasicProcessIdList)
        return any(map(_is_a_program, pids))


def _is_a_program(pid: int) -> bool:
    """Tell whether a process runs, and is not the hidden console, which lingers for a moment."""
    try:
        process = win32api.OpenProcess(win32con.PROCESS_QUERY_LIMITED_INFORMATION, False, pid)
    except pywintypes.error as error:
        return error.winerror == winerror.ERROR_ACCESS_DENIED
    if win32process.GetExitCodeProcess(process) != win32con.STILL_ACTIVE:
        return False
    path = ctypes.create_unicode_buffer(_LONGEST_PATH)
    size = ctypes.c_ulong(_LONGEST_PATH)
    handle = ctypes.c_void_p(int(process))
    ctypes.windll.kernel32.QueryFullProcessImageNameW(handle, 0, path, ctypes.byref(size))
    return os.path.basename(path.value).lower() != "conhost.exe"


def _program_path(name: str, cwd: Path, environ: dict[str, str]) -> str:
    """Find a program as POSIX would. Windows tries nub's own folders first, and only `.exe`."""
    if os.path.dirname(name):
        found = find_program(name, [cwd])
    else:
        entries = _with_upper_case_names(environ).get("PATH", "").split(os.pathsep)
        found = find_program(name, [cwd / entry for entry in entries if entry])
    if not found:
        raise FileNotFoundError(errno.ENOENT, f"{name}: {os.strerror(errno.ENOENT)}")
    return os.path.normpath(found)


def _with_upper_case_names(environ: dict[str, str]) -> dict[str, str]:
    """Let a configured `Path` replace the inherited `PATH`, as the two are one variable."""
    return {name.upper(): value for name, value in environ.items()}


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
