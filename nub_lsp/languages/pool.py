"""Keeps the language servers that nub has started for a folder, and what one turn may use."""

import asyncio
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from subprocess import PIPE
from typing import TYPE_CHECKING

from nub_lsp.config.language_server import LanguageServerEntry
from nub_lsp.config.places import Project
from nub_lsp.core.errors import NoAnswerError
from nub_lsp.core.ports import Workspace
from nub_lsp.platform.processes import Process
from nub_lsp.workspace.shell.shell import Launch

if TYPE_CHECKING:
    from nub_lsp.languages.client import LanguageClient

MAX_STARTS = 3


class ServerPool:
    def __init__(self) -> None:
        self.starting = asyncio.Lock()  # so that calls side by side start one server, and ask once
        self._clients: dict[LanguageServerEntry, LanguageClient] = {}
        self._starts: Counter[LanguageServerEntry] = Counter()
        self._configured: tuple[LanguageServerEntry, ...] = ()

    @property
    def running(self) -> "list[LanguageClient]":
        return [client for client in self._clients.values() if not client.has_ended]

    def client_of(self, entry: LanguageServerEntry) -> "LanguageClient | None":
        """Return a server's client, unless it has ended and is worth starting again."""
        client = self._clients.get(entry)
        if client and client.has_ended and client.is_ready and self._starts[entry] < MAX_STARTS:
            return None
        return client

    async def start(
        self, entry: LanguageServerEntry, project: Project, workspace: Workspace, launch: Launch
    ) -> None:
        """Start a server like a command: without the keys, and in the sandbox if that is on."""
        from nub_lsp.languages.client import LanguageClient

        if ended := self._clients.pop(entry, None):
            await ended.aclose()
        wrapper = await launch.words_before()
        argv = [*wrapper, os.path.expanduser(entry.command), *entry.args]
        root = project.root or project.cwd
        try:
            process = await Process.start(argv, root, launch.environ, stdin=PIPE, stderr=PIPE)
        except OSError as error:
            raise NoAnswerError(f"{entry.name} cannot be started: {error.strerror}") from error
        self._starts[entry] += 1
        is_covered = partial(covers, entry, project)
        self._clients[entry] = LanguageClient(entry.name, process, project, workspace, is_covered)

    async def stop_outdated(self, configured: Sequence[LanguageServerEntry]) -> None:
        """Stop the servers that were chosen under other entries. They start again on next use."""
        earlier, self._configured = self._configured, tuple(configured)
        if earlier != self._configured:
            await self.aclose()

    async def aclose(self) -> None:
        clients = list(self._clients.values())
        self._clients.clear()
        self._starts.clear()
        await asyncio.gather(*(client.aclose() for client in clients))


@dataclass(eq=False)
class TurnLanguages:
    """The language servers as one turn may use them, and what its edits have broken."""

    pool: ServerPool
    configured: Sequence[LanguageServerEntry]
    may_run_commands: bool  # by its profile
    may_change_files: bool
    refusals: dict[str, str] = field(default_factory=dict)  # why a server was not started
    # By each new error's file and message: how many with that message the file had before.
    broken: dict[tuple[Path, str], int] = field(default_factory=dict)
    unchecked: set[str] = field(default_factory=set)  # changed names whose uses were not checked
    was_reminded: bool = False  # of what is still broken


def covers(entry: LanguageServerEntry, project: Project, path: Path) -> bool:
    bases = [base for base in project.bases if path.is_relative_to(base)]
    return any(entry.covers(path.relative_to(base).as_posix()) for base in bases)
