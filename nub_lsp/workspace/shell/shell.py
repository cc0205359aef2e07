"""Starts shell commands so that they wait for no person, and keeps those that run on."""

import asyncio
import os
import re
import shlex
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from nub_lsp.core.errors import ToolError
from nub_lsp.platform.processes import Process
from nub_lsp.platform.shells import bash_program, shell_argv
from nub_lsp.workspace import safe_git

if TYPE_CHECKING:
    from nub_lsp.workspace.shell.job import Job

UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "true",
    "VISUAL": "true",
    "GIT_EDITOR": "true",
    "GIT_SEQUENCE_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "CDPATH": "",  # `cd` must lead where the policy saw it lead
    "NO_COLOR": "1",
    "TERM": "dumb",
    "PYTHONUNBUFFERED": "1",
}
MAX_JOBS = 16
_NO_SHELL_FOR_A_SHARE = (
    "cmd.exe cannot work on a network share, and would run the command in the Windows folder; "
    "ask the user to install Git for Windows"
)


class Launch(NamedTuple):
    """Where and how the commands of a turn are started."""

    cwd: Path
    environ: Mapping[str, str]
    overflow: Path  # the folder for output that is too long to return
    keys: Iterable[str]  # to be kept out of it
    wrapper: Callable[[], Awaitable[list[str]]] | None = None  # what each command runs under
    watches_pipelines: bool = True
    prefix: Callable[[], list[str]] = list  # what the wrapper runs under in its turn

    async def words_before(self) -> list[str]:
        """Return the words to put before one command."""
        wrapper = await self.wrapper() if self.wrapper else []
        return [*self.prefix(), *wrapper]


class Shell:
    """The commands of one session."""

    def __init__(self, numbers: Iterator[int]) -> None:
        self.jobs: dict[int, Job] = {}
        self._numbers = numbers  # shared between sessions, so that the user can tell jobs apart
        self._started: list[Job] = []

    async def start(self, command: str, launch: Launch, rewritten: str | None = None) -> "Job":
        """Start a command, or else its rewritten form under the command's name."""
        from nub_lsp.workspace.shell import pipelines
        from nub_lsp.workspace.shell.job import Job
        from nub_lsp.workspace.shell.output import Output

        self._started = [job for job in self._started if job.is_running]
        if len(self._started) >= MAX_JOBS:
            raise ToolError(f"{MAX_JOBS} jobs are running; stop one with the job tool first")
        if launch.cwd.drive.startswith("\\") and not bash_program():
            raise ToolError(_NO_SHELL_FOR_A_SHARE)
        wrapper = await launch.words_before()
        start = next(filter(os.path.isdir, (launch.cwd, *launch.cwd.parents)))
        script = _with_safe_git(rewritten or command) if bash_program() else command
        if launch.watches_pipelines and bash_program():
            script = pipelines.watched(command, script)
        if start != launch.cwd:
            script = _in_removed_folder(script, launch.cwd, start)
        argv = [*wrapper, *shell_argv(script)]
        try:
            process = await Process.start(argv, start, {**launch.environ, **UNATTENDED})
        except OSError as error:
            raise ToolError(f"cannot start a shell in {launch.cwd}: {error.strerror}") from error
        job = Job(command, process, partial(Output, launch.overflow, list(launch.keys)))
        self._started.append(job)
        return job

    def keep(self, job: "Job") -> int:
        """Give a job a number, by which it can be watched and stopped."""
        ended = [number for number, each in self.jobs.items() if not each.is_running]
        for number in ended[:-MAX_JOBS]:
            del self.jobs[number]
        number = next(self._numbers)
        self.jobs[number] = job
        return number

    async def aclose(self) -> None:
        await asyncio.gather(*(job.stop() for job in self._started))


def _with_safe_git(command: str) -> str:
    """Send `git status` through safe_git.py, also in a command that nub cannot take apart.

    A shell function does so for each call apart: a `git commit` beside them keeps its hooks.
    """
    words = set(re.findall(r"\w+", re.sub("['\"]", "", command)))
    if "git" not in words or words.isdisjoint(safe_git.SUBCOMMANDS):
        return command
    reading = f'{"|".join(safe_git.SUBCOMMANDS)}) {shlex.join(safe_git.COMMAND)} "$@"'
    return f'git() {{ case "${{1-}}" in {reading};; *) command git "$@";; esac; }}\n{command}'


def _in_removed_folder(command: str, removed: Path, start: Path) -> str:
    """Put the shell where a person's would be: in a folder that is gone, from which `cd` leads out.

    Running in the folder above instead would turn `rm *` on files that nobody meant.
    """
    if not bash_program():
        raise ToolError(f"{removed} no longer exists, so no command can start there; make it again")
    relative = removed.relative_to(start).as_posix()
    folder = shlex.quote(f"./{relative}")
    name = shlex.quote(relative)
    note = shlex.quote(f"[{removed} no longer exists; begin commands with `cd` to a full path]")
    remove_again = f"(cd {shlex.quote(str(start))} && rmdir -p -- {name})"
    return f"mkdir -p {folder} && cd {folder} && {remove_again} || exit\necho {note}\n{command}"
