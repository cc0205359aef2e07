"""The Workspace port on plain files."""

import contextlib
import hashlib
import os
import secrets
import stat
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from nub_lsp.core.errors import ToolError
from nub_lsp.core.ports import User
from nub_lsp.core.untitled import untitled_uri
from nub_lsp.platform.files import (
    create_whole,
    explained,
    remove_file,
    replace_file,
    replace_keeping_attributes,
)
from nub_lsp.platform.memory import give_back_free_memory
from nub_lsp.platform.paths import openable

MAX_FILE_BYTES = 64 * 2**20
LARGE_FILE_BYTES = 2**20
COMPARED_AT_ONCE = 2**18
CLOCK_SLACK_NS = 20_000_000  # file times come from a coarser clock than ours
DRAFT_NAME = r"\.nub-\w{8,16}\.tmp"


class Disk:
    async def read(self, path: Path) -> bytes | None:
        return read_file(path)

    async def replace(self, path: Path, old: bytes | None, new: bytes | None) -> bool:
        if old is None and (uri := untitled_uri(path)):
            raise ToolError(
                f"{uri} is no longer open in the editor; ask the user for a file's name"
            )
        if not holds(path, old):
            return False
        try:
            if new is None:
                remove_file(path)
            elif new != old:
                write_file(path, new)
        except OSError as error:
            raise ToolError(f"cannot write {path}: {explained(error, path)}") from error
        return True

    async def move(self, source: Path, target: Path) -> None:
        move_entry(source, target)

    def stamp(self, path: Path) -> object:
        return stamp_of(path)

    def unsaved(self) -> Mapping[Path, str]:
        return {}

    async def before_command(self, user: User) -> None:
        pass

    async def saved_since(self, time_ns: int, paths: Collection[Path]) -> Mapping[Path, bytes]:
        return {}


def move_entry(source: Path, target: Path) -> None:
    """Move a file, link or folder, making the folders above its new place. Overwrite nothing."""
    if os.path.lexists(openable(target)):
        raise ToolError(f"cannot move {source}: {target} exists")
    try:
        openable(target).parent.mkdir(parents=True, exist_ok=True)
        openable(source).rename(openable(target))
    except OSError as error:
        cause = explained(error, source)
        raise ToolError(f"cannot move {source} to {target}: {cause}") from error


def missing_folders(path: Path) -> list[Path]:
    """List the folders that would have to be made for a path, the innermost first."""
    return [folder for folder in path.parents if not os.path.lexists(folder)]


def remove_if_empty(folders: Iterable[Path]) -> None:
    """Take away the folders that were made for a change which then failed."""
    for folder in folders:
        with contextlib.suppress(OSError):
            openable(folder).rmdir()


def stamp_of(path: Path) -> tuple[int, ...] | None:
    """Return a value that changes whenever the file does, or None if there is no file."""
    try:
        status = os.stat(openable(path))
    except OSError:
        return None
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino


def read_file(path: Path) -> bytes | None:
    """Return a regular file's bytes, or None if there is nothing of that name."""
    try:
        status = openable(path).stat()
        if stat.S_ISDIR(status.st_mode):
            raise ToolError(f"{path} is a folder; list it with glob")
        if not stat.S_ISREG(status.st_mode):  # opening a pipe or a device can block for ever
            raise ToolError(f"{path} is not a regular file")
        if status.st_size > MAX_FILE_BYTES:
            raise ToolError(f"{path} is over {MAX_FILE_BYTES >> 20} MiB; use bash on a part of it")
        if status.st_size > LARGE_FILE_BYTES:
            give_back_free_memory()  # or the copies of earlier reads would add to this one's
        return openable(path).read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ToolError(f"cannot read {path}: {explained(error, path)}") from error


@contextlib.contextmanager
def within_memory(path: Path) -> Iterator[None]:
    """Refuse a file that does not fit. One emoji makes Python spend four bytes a character."""
    try:
        yield
    except MemoryError:
        raise ToolError(
            f"there is too little memory for {path.name}; use bash on a part of it"
        ) from None


def holds(path: Path, data: bytes | None) -> bool:
    """Tell whether a file has these bytes. A large one is read in blocks, to spare the memory."""
    if data is None or len(data) <= COMPARED_AT_ONCE or not os.path.isfile(path):
        return read_file(path) == data
    try:
        with openable(path).open("rb") as file:
            starts = range(0, len(data) + 1, COMPARED_AT_ONCE)  # one more finds what was appended
            blocks = (data[start : start + COMPARED_AT_ONCE] for start in starts)
            return all(file.read(COMPARED_AT_ONCE) == block for block in blocks)
    except OSError as error:
        raise ToolError(f"cannot read {path}: {explained(error, path)}") from error


def write_file(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Write all or nothing. `mode` is for a new file; an old one keeps mode, owner and links."""
    path = openable(path)
    try:
        before = path.stat()
    except FileNotFoundError:
        path.parent.mkdir(parents=True, exist_ok=True)
        _write_and_rename(path, data, mode, is_new=True)
        return
    if not before.st_mode & 0o222 or not os.access(path, os.W_OK):
        raise PermissionError(0, "it is read-only")
    try:
        if before.st_nlink > 1:
            _write_in_place(path, data)
        else:
            _write_and_rename(path, data, 0o600, is_new=False)
    except PermissionError:  # the folder is not ours, or the file's owner is someone else
        _write_in_place(path, data)
    _outdate_bytecode(path, before)


def draft_in(folder: Path, of: Path | None = None) -> Path:
    """Return a passing name for something that is soon renamed. It matches `DRAFT_NAME`.

    The draft `of` a given path has the same name each time.
    """
    word = hashlib.sha256(os.fsencode(of)).hexdigest()[:16] if of else secrets.token_hex(4)
    return folder / f".nub-{word}.tmp"


def _write_and_rename(path: Path, data: bytes, mode: int, *, is_new: bool) -> None:
    draft = draft_in(path.parent)
    try:
        create_whole(draft, data, mode)
        if is_new:
            replace_file(draft, path)
        else:
            replace_keeping_attributes(draft, path)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _write_in_place(path: Path, data: bytes) -> None:
    """Grow the file first, so that a full disk fails before any old byte is overwritten."""
    # Unbuffered, or closing would write what is left over after the file has been cut back.
    with path.open("r+b", buffering=0) as file:
        old = file.read()
        try:
            write_all(file, data[len(old) :])
            file.seek(0)
            write_all(file, data[: len(old)])  # this can need room too, in a sparse file
        except OSError:
            file.truncate(len(old))
            file.seek(0)
            with contextlib.suppress(OSError):
                write_all(file, old)
            raise
        file.truncate(len(data))


def write_all(file: BinaryIO, data: bytes) -> None:
    """Write to an unbuffered file, which may take only a part at a time."""
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]


def _outdate_bytecode(path: Path, before: os.stat_result) -> None:
    """Move a Python file's time on to the next second, if its size has stayed the same.

    Python reuses a .pyc while the source has the same size and the same whole second.
    """
    if path.suffix == ".py" and path.stat().st_size == before.st_size:
        now = time.time()
        next_second = int(before.st_mtime) + 1
        if now < next_second < now + 10:
            os.utime(path, (now, next_second))
