"""Reads a user's git repository, and adds to its own ignore file."""

import os
from pathlib import Path

from nub_lsp.core.errors import NubError
from nub_lsp.core.textfile import read_text
from nub_lsp.platform.processes import run_to_end
from nub_lsp.workspace import safe_git


def git_folder(root: Path) -> Path:
    """Return the folder in which git keeps its records for the work tree at `root`."""
    if pointer := read_text(root / ".git"):  # a worktree or a submodule
        return root / pointer.removeprefix("gitdir:").strip()
    return root / ".git"


def exclude(root: Path, pattern: str) -> Path | None:
    """Add a line to the repository's own ignore file. Return that file if it was changed."""
    folder = git_folder(root)
    if shared := read_text(folder / "commondir"):
        folder /= shared.strip()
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

    async def committed(self, path: Path) -> bytes | None:
        """Return a file as of the last commit of the innermost repository that holds it."""
        inner = (folder for folder in path.parents if self._root in folder.parents)
        root = next(filter(_is_repository, inner), self._root)
        name = path.relative_to(root).as_posix()
        status, data = await _git(root, "cat-file", "blob", f"HEAD:{name}")
        return None if status else data


def _is_repository(folder: Path) -> bool:
    return not os.path.islink(folder) and os.path.exists(folder / ".git")


async def _git(folder: Path, *arguments: str) -> tuple[int, bytes]:
    return await run_to_end([*safe_git.COMMAND, *arguments], folder)
