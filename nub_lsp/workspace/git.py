"""Reads a user's git repository, and adds to its own ignore file."""

import asyncio
import contextlib
import os
import re
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from nub_lsp.core.errors import NubError, ToolError, UsageError
from nub_lsp.core.textfile import read_text
from nub_lsp.platform.processes import Process, run_to_end
from nub_lsp.workspace import safe_git
from nub_lsp.workspace.disk import MAX_FILE_BYTES

NEVER_ENTERED = (".git", ".hg", ".svn", ".jj")  # the records of version control
MAX_PACKED_REFS_BYTES = 64 * 2**20
SKIPPED_AT_ONCE = 2**20  # bytes


def git_folder(root: Path) -> Path:
    """Return the folder in which git keeps its records for the work tree at `root`."""
    return _named_by(root / ".git") or root / ".git"


def common_folder(root: Path) -> Path:
    """Return the folder of the records that all work trees of a repository share."""
    folder = git_folder(root)
    return _named_by(folder / "commondir") or folder


def _named_by(pointer: Path) -> Path | None:
    """Follow a file by which a worktree or a submodule names a folder, unless it is damaged."""
    try:
        name = (read_text(pointer) or "").removeprefix("gitdir:").strip()
    except UsageError:
        return None
    return pointer.parent / name if name and os.path.isdir(pointer.parent / name) else None


def stashes(root: Path) -> set[str]:
    """Return the commits that `git stash list` shows, without running git."""
    with contextlib.suppress(NubError, ValueError):
        log = read_text(common_folder(root) / "logs/refs/stash") or ""
        return set(re.findall(r"^\w+ (\w+) ", log, re.MULTILINE))
    return set()


def exclude(root: Path, pattern: str) -> Path | None:
    """Add a line to the repository's own ignore file. Return that file if it was changed."""
    folder = common_folder(root)
    if not (folder / "HEAD").is_file():
        return None
    path = folder.resolve() / "info" / "exclude"
    text = read_text(path) or ""
    if pattern in text.split("\n"):
        return None
    path.parent.mkdir(exist_ok=True)
    with path.open("a", encoding="utf-8", newline="") as file:
        if text and not text.endswith("\n"):
            file.write("\n")
        file.write(f"{pattern}\n")
    return path


class Repository:
    """Reads a repository and those inside it. It takes no lock and starts no other program."""

    def __init__(self, root: Path) -> None:
        self._root = root

    async def changed(self) -> list[Path]:
        """List the files that differ from the last commit, new ones and those of submodules too.

        A submodule that differs in no file, as when it is at another commit, is listed itself.
        """
        options = ("--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=none")
        status, listing = await _git(self._root, "status", *options)
        if status:
            raise NubError(f"`git status` fails in {self._root}; run it there to see why")
        paths = []
        for entry in listing.split(b"\0")[:-1]:
            path = self._root / os.fsdecode(entry[3:])
            inner = await Repository(path).changed() if _is_repository(path) else []
            paths += inner or [path]
        return paths

    async def fork_point(self, name: str) -> str | None:
        """Return the last commit that HEAD shares with a branch, or None if there is none."""
        if name.startswith("-") or "\0" in name:
            return None
        status, commit = await _git(self._root, "merge-base", name, "HEAD")
        return None if status else commit.decode().strip()

    async def committed_since(self, commit: str) -> list[Path]:
        """List the files in which HEAD differs from an earlier commit."""
        options = ("-r", "-z", "--name-only", "--no-renames")
        status, listing = await _git(self._root, "diff-tree", *options, commit, "HEAD")
        if status:
            raise NubError(f"`git diff-tree` fails in {self._root}; run it there to see why")
        return [self._root / os.fsdecode(name) for name in listing.split(b"\0")[:-1]]

    async def committed(self, path: Path, commit: str = "HEAD") -> bytes | None:
        """Return a file as of a commit, or as of the last one of a submodule that holds it.

        Raises ToolError if it is too large.
        """
        inner = (folder for folder in path.parents if self._root in folder.parents)
        root = next(filter(_is_repository, inner), self._root)
        if root != self._root:
            commit = "HEAD"
        name = path.relative_to(root).as_posix()
        async with _running_git(root, "cat-file", "blob", f"{commit}:{name}") as git:
            try:
                await git.stdout.readexactly(MAX_FILE_BYTES + 1)
            except asyncio.IncompleteReadError as whole:
                return None if await git.status() else whole.partial
        raise ToolError(f"its committed version is over {MAX_FILE_BYTES >> 20} MiB")


class Heads:
    """Tells which commit is checked out, without running git. It remembers, so use it briefly."""

    def __init__(self) -> None:
        self._roots: dict[Path, Path | None] = {}
        self._heads: dict[Path, str] = {}

    def of(self, path: Path) -> str:
        """Return the commit of the innermost repository around a file, or "" if there is none."""
        return self.in_folder(path.parent)

    def in_folder(self, folder: Path) -> str:
        if not (root := self.root_of(folder)):
            return ""
        if root not in self._heads:
            self._heads[root] = ""
            with contextlib.suppress(NubError, OSError, ValueError):
                self._heads[root] = _head(root)
        return self._heads[root]

    def root_of(self, folder: Path) -> Path | None:
        if folder not in self._roots:
            above = None if folder.parent == folder else folder.parent
            is_root = _is_repository(folder)
            self._roots[folder] = folder if is_root else above and self.root_of(above)
        return self._roots[folder]


async def committed_files(paths: Sequence[Path], heads: Heads) -> dict[Path, bytes]:
    """Return those of these files that the last commit has, unless they are too large there."""
    by_root: dict[Path, list[Path]] = {}
    for path in paths:
        if (root := heads.root_of(path.parent)) and "\n" not in str(path):
            by_root.setdefault(root, []).append(path)
    files = {}
    for root, inside in by_root.items():
        names = "".join(f"HEAD:{path.relative_to(root).as_posix()}\n" for path in inside)
        async with _running_git(root, "cat-file", "--batch") as git:
            git.stdin.write(os.fsencode(names))
            git.stdin.close()
            with contextlib.suppress(asyncio.IncompleteReadError):  # the status tells of it
                for path in inside:
                    if (data := await _next_file(git.stdout)) is not None:
                        files[path] = data
            if await git.status():
                raise NubError(f"`git cat-file` fails in {root}; run it there to see why")
    return files


async def _next_file(batch: asyncio.StreamReader) -> bytes | None:
    """Read one answer of `git cat-file --batch`. Return None for all but a file that fits."""
    header = re.fullmatch(rb"[0-9a-f]+ (\w+) (\d+)\n", await batch.readline())
    if not header:
        return None
    kind, size = header[1], int(header[2])
    data = None
    if kind == b"blob" and size <= MAX_FILE_BYTES:
        data = await batch.readexactly(size)
    else:
        for start in range(0, size, SKIPPED_AT_ONCE):
            await batch.readexactly(min(size - start, SKIPPED_AT_ONCE))
    await batch.readline()  # each answer ends with a newline
    return data


def _head(root: Path) -> str:
    head = (read_text(git_folder(root) / "HEAD") or "").strip()
    if not head.startswith("ref: "):
        return head
    name = head.removeprefix("ref: ")
    shared = common_folder(root)
    if loose := read_text(shared / name):
        return loose.strip()
    if tables := read_text(shared / "reftable" / "tables.list"):
        return tables  # it is not a commit, but changes with each
    packed = read_text(shared / "packed-refs", MAX_PACKED_REFS_BYTES) or ""
    before, found, _ = packed.partition(f" {name}\n")
    return before.rpartition("\n")[2] if found else ""


@contextlib.asynccontextmanager
async def _running_git(folder: Path, *arguments: str) -> AsyncIterator[Process]:
    argv = [*safe_git.COMMAND, *arguments]
    process = await Process.start(argv, folder, os.environ, stdin=PIPE, stderr=DEVNULL)
    try:
        yield process
    finally:
        process.stdin.close()
        await process.stop()


def _is_repository(folder: Path) -> bool:
    return not os.path.islink(folder) and os.path.exists(folder / ".git")


async def _git(folder: Path, *arguments: str) -> tuple[int, bytes]:
    return await run_to_end([*safe_git.COMMAND, *arguments], folder)
