"""The sessions of a project, read only at their two ends."""

import os
import shutil
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from nub_lsp.core.errors import NubError, StorageError, UsageError
from nub_lsp.core.record import Record
from nub_lsp.session import recovery
from nub_lsp.session.log import LINK, Log, parse_header


class Summary(Record):
    id: str
    title: str
    time: str
    nodes: int


def summaries(folder: Path) -> list[Summary]:
    """Return a summary of each session, the latest first."""
    return [summary for path in _files(folder) if (summary := _summarise(path))]


def locate(folder: Path, name: str | None) -> Path:
    """Find a session by its id, or by a part that only one id has, or else the latest."""
    found = _files(folder)
    if name and not any(name in path.stem for path in found):
        found += _files(folder, "*/*.jsonl")  # those of subagents and tasks
    if not found:
        raise UsageError(f"there are no sessions in {folder} yet")
    if name is None:
        return found[0]
    exact = [path for path in found if path.stem == name]
    found = exact or [path for path in found if name and name in path.stem]
    if len(found) != 1:
        problem = f"{len(found)} sessions match" if found else "there is no session"
        raise UsageError(f'{problem} "{name}"; `nub sessions` lists them')
    return found[0]


def delete(path: Path) -> None:
    log = Log(path, lambda _: None)
    log.lock()
    try:
        path.with_suffix(recovery.SUFFIX).unlink(missing_ok=True)
        path.unlink()
        shutil.rmtree(path.with_suffix(""), ignore_errors=True)  # its subagents' sessions
    except OSError as error:
        raise StorageError(f"cannot delete {path}: {error.strerror}") from error
    finally:
        log.unlock()


def _files(folder: Path, pattern: str = "*.jsonl") -> list[Path]:
    found = []
    for path in folder.glob(pattern):
        try:
            status = path.stat()
        except OSError:
            continue
        if status.st_size:
            found.append((status.st_mtime_ns, path))
    return [path for _, path in sorted(found, reverse=True)]


def _summarise(path: Path) -> Summary | None:
    try:
        with path.open("rb") as file:
            try:
                title = parse_header(path, file.readline(4096)).title
            except NubError:
                title = "(from a newer nub)"
            time = datetime.fromtimestamp(os.fstat(file.fileno()).st_mtime, UTC)
            return Summary(
                id=path.stem, title=title, time=time.isoformat("T", "seconds"), nodes=_count(file)
            )
    except OSError:
        return None


def _count(file: BinaryIO) -> int:
    """Return the number of nodes. Ids count up, so the last id gives it."""
    size = file.seek(0, os.SEEK_END)
    window = 4096
    while True:
        file.seek(max(size - window, 0))
        for line in reversed(file.read().split(b"\n")[1:]):
            if link := LINK.match(line):
                return int(link[1][1:])
        if window >= size:
            return 0
        window *= 8
