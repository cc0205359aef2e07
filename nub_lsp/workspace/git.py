"""The little that nub does with a user's repository."""

import os
from pathlib import Path

from nub_lsp.core.errors import NubError
from nub_lsp.core.textfile import read_text
from nub_lsp.workspace.process import run_to_end


def exclude(root: Path, pattern: str) -> Path | None:
    """Add a line to the repository's own ignore file. Returns that file if it was changed."""
    folder = root / ".git"
    if pointer := read_text(folder):  # a worktree or a submodule
        folder = root / pointer.removeprefix("gitdir:").strip()
    if shared := read_text(folder / "commondir"):
        folder /= shared.strip()
    if not (folder / "HEAD").is_file():
        return None
    path = folder.resolve() / "info" / "exclude"
    text = read_text(path) or ""
    if pattern in text.split("\n"):
        return None
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as file:
        file.write(f"{pattern}\n" if text[-1:] in ("", "\n") else f"\n{pattern}\n")
    return path


class Repository:
    """Only reads: it takes no lock, refreshes no index and runs no monitor."""

    def __init__(self, root: Path) -> None:
        self._root = root

    async def changed(self) -> list[Path]:
        """Since the last commit, new files too."""
        status, listing = await self._git("status", "--porcelain", "-z", "-uall", "--no-renames")
        if status:
            raise NubError(f"`git status` fails in {self._root}; run it there to see why")
        return [self._root / os.fsdecode(entry[3:]) for entry in listing.split(b"\0")[:-1]]

    async def committed(self, path: Path) -> bytes | None:
        name = Path(os.path.relpath(path, self._root)).as_posix()
        status, data = await self._git("cat-file", "blob", f"HEAD:{name}")
        return None if status else data

    async def _git(self, *arguments: str) -> tuple[int, bytes]:
        argv = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments]
        return await run_to_end(argv, self._root)
