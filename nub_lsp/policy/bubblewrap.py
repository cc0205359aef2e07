"""Confines commands with bubblewrap."""

import asyncio
import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from nub_lsp.config.places import Project, config_home, real, state_home
from nub_lsp.config.settings import Rules
from nub_lsp.platform.processes import run_to_end
from nub_lsp.platform.programs import installed
from nub_lsp.platform.system import IS_LINUX
from nub_lsp.policy.dependencies import package_caches
from nub_lsp.policy.paths import Paths, is_run_later
from nub_lsp.workspace import safe_git
from nub_lsp.workspace.git import NEVER_ENTERED

_ISOLATION = (
    *("--unshare-all", "--cap-drop", "ALL"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
)
# A socket in these leads out of the sandbox even when it is mounted read-only.
_SOCKET_FOLDERS = (Path("/run"), Path("/var/tmp"), Path("/tmp"))


class Bubblewrap:
    """The `Sandbox` of Linux."""

    def __init__(self) -> None:
        self._program: str | None = None
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    @property
    def scratch(self) -> Path:
        """The private temporary folder, which commands share and also see as /tmp."""
        self._scratch = self._scratch or tempfile.TemporaryDirectory(
            prefix="nub-sandbox-", ignore_cleanup_errors=True
        )
        return real(Path(self._scratch.name))

    async def obstacle(self) -> str:
        """Return why there can be no sandbox here, or nothing if there can."""
        if self._program:
            return ""
        if not IS_LINUX:
            return "it needs Linux"
        if not (program := installed("bwrap")):
            return "bubblewrap is not installed"
        status, _ = await run_to_end([program, *_ISOLATION, "/bin/sh", "-c", ":"], Path("/"))
        if status:
            return "bubblewrap may not create namespaces on this system"
        self._program = program
        return ""

    async def wrapper(
        self, project: Project, paths: Paths, readable: Sequence[Path], rules: Rules
    ) -> list[str]:
        """Return the words to put before one command. Secrets come and go, so do not reuse them."""
        assert self._program, "ask for an obstacle first"
        wanted = _mounts(project, paths, readable, rules, self.scratch)
        mounts = await asyncio.to_thread(list, wanted)
        # Later mounts cover earlier ones, so the deeper go last; among equals, the stricter.
        mounts.sort(key=lambda mount: len(Path(mount[-1]).parts))
        isolation = (*_ISOLATION, "--share-net") if rules.sandbox_network else _ISOLATION
        return [
            *(self._program, *isolation),
            *(word for mount in mounts for word in mount),
            *("--setenv", "TMPDIR", str(self.scratch), "--"),
        ]

    def close(self) -> None:
        if self._scratch:
            self._scratch.cleanup()


def _mounts(
    project: Project, paths: Paths, readable: Sequence[Path], rules: Rules, scratch: Path
) -> Iterator[tuple[str, ...]]:
    """Yield bubblewrap's options for each mount. The last word of each is the mount point."""
    for folder in filter(Path.is_dir, {real(each) for each in _SOCKET_FOLDERS}):
        if folder == Path("/tmp"):
            yield "--bind", str(scratch), "/tmp"
        else:
            yield "--tmpfs", str(folder)
    for path in (*_toolchains(), real(Path("/etc/resolv.conf")), project.root or project.cwd):
        if any(path.is_relative_to(each) and path != each for each in _SOCKET_FOLDERS):
            yield "--ro-bind-try", str(path), str(path)
    for folder in (*project.folders, scratch):
        yield "--bind", str(folder), str(folder)
    for path in readable:
        yield "--ro-bind-try", str(path), str(path)
    yield from _writable_mounts(project, rules)
    yield from _protecting_mounts(project, paths)


def _writable_mounts(project: Project, rules: Rules) -> Iterator[tuple[str, ...]]:
    """Yield the mounts of the package caches and of `sandbox_write`. A missing folder is made."""
    named = ((project.root or project.cwd) / os.path.expanduser(x) for x in rules.sandbox_write)
    for folder in (*package_caches(), *named, *filter(Path.is_dir, [project.scratch])):
        target = real(folder)
        # A command may have put a link in the project, to have another folder opened.
        as_written = Path(os.path.abspath(folder))
        is_redirected = project.contains(as_written) and target != as_written
        if is_redirected or any(map(target.is_relative_to, (config_home(), state_home()))):
            continue
        with contextlib.suppress(OSError):
            target.mkdir(parents=True, exist_ok=True)
        yield "--bind-try", str(target), str(target)


def _protecting_mounts(project: Project, paths: Paths) -> Iterator[tuple[str, ...]]:
    """Yield the mounts that hide secrets, and make the files that run later read-only."""
    secrets = [config_home(), state_home(), *paths.denied_elsewhere()]
    for folder in project.folders:
        for path in _protected_below(folder, paths):
            is_secret = paths.is_denied(path)
            # A mount point cannot be renamed, and a rename would take a file out of its rule.
            if not is_secret or paths.is_open(folder / "elsewhere" / path.name):
                parents = [each for each in path.parents if folder in each.parents]
                yield from (("--bind", str(each), str(each)) for each in parents)
            if is_secret:
                secrets.append(path)
            else:
                yield "--ro-bind", str(path), str(path)
                secrets += _denied_below(path, paths)
    for path in filter(os.path.exists, map(real, secrets)):
        yield ("--tmpfs", str(path)) if path.is_dir() else ("--ro-bind", os.devnull, str(path))


def _protected_below(folder: Path, paths: Paths) -> Iterator[Path]:
    """Yield what is denied or runs later, among ignored files too."""
    for parent, folders, files in os.walk(folder):
        for name in (*folders, *files):
            path = os.path.join(parent, name)
            runs_later = is_run_later(name) or paths.is_for_hooks(path)
            if not paths.is_open_entry(path) or (runs_later and not os.path.islink(path)):
                yield Path(path)
                if name in folders:
                    folders.remove(name)


def _denied_below(folder: Path, paths: Paths) -> Iterator[Path]:
    """Yield the secrets in a folder that runs later, such as `.devcontainer/.env`."""
    if folder.name in NEVER_ENTERED:  # too large to search for each command
        return
    for path in _protected_below(folder, paths):
        yield from [path] if paths.is_denied(path) else _denied_below(path, paths)


def _toolchains() -> set[Path]:
    """Return the installations behind PATH, and nub's own. They must stay in view anywhere."""
    folders = [Path(each) for each in os.get_exec_path() if os.path.isabs(each)]
    prefixes = {each.parent for each in folders if each.name == "bin"} - set(_SOCKET_FOLDERS)
    own = map(Path, (sys.prefix, sys.base_prefix, safe_git.__file__, safe_git.LFS_FILTER))
    return {real(each) for each in (*folders, *prefixes, *own)}
