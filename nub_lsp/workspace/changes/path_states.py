"""Looks at what is at a path, and puts a stored state there."""

import contextlib
import os
import shutil
import stat
from pathlib import Path

from nub_lsp.core.errors import ToolError
from nub_lsp.platform.files import remove_file, replace_file
from nub_lsp.platform.paths import openable
from nub_lsp.workspace.changes.entries import (
    FOLDER,
    NOTHING,
    UNCOVERED,
    Entry,
    PathState,
    digest_of,
    file_state,
)
from nub_lsp.workspace.disk import draft_in, missing_folders, read_file, write_file


def state_on_disk(path: Path) -> PathState:
    """Return what is at a path, without following a link and without reading a file."""
    try:
        mode = os.lstat(openable(path)).st_mode
        if stat.S_ISLNK(mode):
            return PathState("link", digest_of(os.fsencode(os.readlink(path))))
    except (FileNotFoundError, NotADirectoryError):
        return NOTHING
    except OSError as error:
        raise ToolError(f"cannot look at {path}: {error.strerror}") from error
    if stat.S_ISDIR(mode):
        return PathState("folder", None, stat.S_IMODE(mode))
    return PathState("file", None, stat.S_IMODE(mode)) if stat.S_ISREG(mode) else UNCOVERED


def is_on_disk(path: Path, expected: PathState) -> bool:
    """Tell whether a path holds this content, whatever its mode."""
    state = state_on_disk(path)
    if state.kind == "file":
        state = file_state(read_file(path))
    return state.has_same_content(expected)


def is_outlived_copy(origin: Path, copy: PathState) -> bool:
    """Tell whether the file from which a copy was made no longer has its content."""
    try:
        return not is_on_disk(origin, copy)
    except ToolError:
        return True


def entries_for_new_folders(path: Path) -> list[Entry]:
    """Describe the making of the folders that are missing above a path, the outermost first."""
    return [Entry(folder, NOTHING, FOLDER) for folder in reversed(missing_folders(path))]


def write_state(path: Path, state: PathState, data: bytes) -> None:
    """Make a path a file with these bytes, or a link to them. An old link is not followed."""
    if state.kind == "link" or path.is_symlink():
        path.unlink(missing_ok=True)
    if state.kind == "link":
        path.parent.mkdir(parents=True, exist_ok=True)
        os.symlink(data, path)
    else:
        write_file(path, data, 0o666 if state.mode is None else 0o600)
        set_mode(path, state.mode)


def part_hard_link(path: Path) -> None:
    """Give a file bytes of its own, so that a change to it leaves its other names alone."""
    draft = draft_in(path.parent, path)
    try:
        remove_file(draft)  # a nub that was killed may have left it
        shutil.copy2(path, draft)
        replace_file(draft, path)
    finally:
        remove_file(draft)


def set_mode(path: Path, mode: int | None) -> None:
    if mode is not None:
        # A journal can come with a clone, and must not make a program run as its owner.
        special = stat.S_ISGID | stat.S_ISVTX if path.is_dir() else 0
        with contextlib.suppress(OSError):  # not every file system has modes
            path.chmod(mode & (0o777 | special))
