"""Applies what no buffer can hold: links, modes, and a file in place of a folder or the reverse."""

import contextlib
import os
import stat
from collections.abc import Collection, Sequence
from pathlib import Path

from nub_lsp.workspace.copies.changes import CopiedFile, CopyChange, version_in


def can_place(root: Path, change: CopyChange, changed_names: Collection[str]) -> bool:
    """Tell whether an entry is still as the task found it or left it, with nothing in its way."""
    path = root / change.name
    now = version_in(root, change.name)
    if now is None and change.after is not None and _is_folder(path):
        return all(each.relative_to(root).as_posix() in changed_names for each in _files_in(path))
    return now in (change.before, change.after)


def place(root: Path, changes: Sequence[CopyChange]) -> None:
    """Make these changes on disk. If one fails, take back those before it."""
    done: list[tuple[Path, CopiedFile | None]] = []
    try:
        # Deletions come first, as they make room for the others.
        for change in sorted(changes, key=lambda change: change.after is not None):
            now = version_in(root, change.name)
            if now != change.after:
                done.append((root / change.name, now))
                _put(root / change.name, change.after)
    except OSError:
        for path, version in reversed(done):
            with contextlib.suppress(OSError):
                _put(path, version)
        raise


def set_executable(path: Path, is_executable: bool) -> None:
    mode = stat.S_IMODE(path.stat().st_mode) & ~0o111
    for_every_reader = (mode & 0o444) >> 2 if is_executable else 0
    path.chmod(mode | for_every_reader)


def _put(path: Path, version: CopiedFile | None) -> None:
    if path.is_symlink() or path.is_file():
        path.unlink()
    for folder, _, _ in os.walk(path, topdown=False):
        os.rmdir(folder)  # which fails unless it is empty
    if version is None:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if version.is_link:
        path.symlink_to(os.fsdecode(version.data))
    else:
        path.write_bytes(version.data)
        set_executable(path, version.is_executable)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and Path(os.path.realpath(path)) == path


def _files_in(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()]
