"""Moves and deletes a file or a whole folder, after journalling all that undo needs."""

import asyncio
import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from nub_lsp.core.errors import ToolError
from nub_lsp.core.ports import Workspace
from nub_lsp.workspace.changes.entries import NOTHING, Entry, PathState, file_state
from nub_lsp.workspace.changes.path_states import entries_for_new_folders, state_on_disk
from nub_lsp.workspace.disk import MAX_FILE_BYTES, missing_folders, remove_if_empty, within_memory
from nub_lsp.workspace.files import Files, SessionFiles

MAX_ENTRIES = 10_000
MAX_TOTAL_BYTES = MAX_FILE_BYTES


class TreeItem(NamedTuple):
    """A file, link or folder as the user sees it."""

    path: Path
    state: PathState
    data: bytes | None  # a file's bytes, or a link's target


def paths_in(top: Path) -> list[Path]:
    """List a path and what lies below it, parents first. It stops just past `MAX_ENTRIES`."""

    def walk() -> Iterator[Path]:
        yield top
        if not os.path.islink(top):
            for folder, folders, files in os.walk(top):
                yield from (Path(folder, name) for name in (*folders, *files))

    return list(islice(walk(), MAX_ENTRIES + 1))


async def read_tree(workspace: Workspace, paths: Sequence[Path]) -> list[TreeItem]:
    """Read all that is at these paths, or refuse if undo could not bring it back."""
    name = paths[0].name
    if len(paths) > MAX_ENTRIES:
        raise _beyond_undo(f"{name} holds over {MAX_ENTRIES:,} files")
    items = []
    size = 0
    for path in paths:
        state = state_on_disk(path)
        data = None
        if not state.is_covered:
            raise _beyond_undo(f"{path.name} is not a regular file")
        if state.kind == "folder":
            if not os.access(path, os.R_OK | os.X_OK):
                raise _beyond_undo(f"the folder {path.name} cannot be read")
        elif state.kind == "link":
            data = os.fsencode(os.readlink(path))
        else:
            size += path.stat().st_size if state.kind == "file" else 0
            if size > MAX_TOTAL_BYTES:
                raise _beyond_undo(f"{name} is over {MAX_TOTAL_BYTES >> 20} MiB")
            with within_memory(path):
                data = await workspace.read(path)
            state = file_state(data)._replace(mode=state.mode)
        items.append(TreeItem(path, state, data))
        await asyncio.sleep(0)  # the editor must be answered meanwhile
    return items


async def move_tree(session: SessionFiles, items: Sequence[TreeItem], target: Path) -> None:
    """Move what `read_tree` found. Open buffers, marks and what the model has read go along."""
    files, recorder, seen = session
    source = items[0].path
    new_paths = {item.path: target / item.path.relative_to(source) for item in items}
    entries = entries_for_new_folders(target)
    for path, state, _ in items:
        entries.append(Entry(new_paths[path], NOTHING, state, origin=path))
    entries += [Entry(path, state, NOTHING) for path, state, _ in reversed(items)]
    above = missing_folders(target)

    async with files.write_lock:
        ids = recorder.record_entries(entries, _contents(items))
        try:
            with files.pending.changing([*new_paths, *new_paths.values()]):
                await files.workspace.move(source, target)
                await _put_under_review(files, entries)
        except ToolError:
            # An editor moves open files first, and so makes folders inside the target too.
            inside = [new for old, new in reversed(new_paths.items()) if os.path.isdir(old)]
            remove_if_empty([*inside, *above])
            if not os.path.lexists(target):
                recorder.discard(ids)
            raise
    for old, new in new_paths.items():
        seen.moved(old, new)


async def delete_tree(session: SessionFiles, items: Sequence[TreeItem]) -> None:
    """Delete what `read_tree` found. It stops at a file that has changed since."""
    files, recorder, seen = session
    deepest_first = items[::-1]
    entries = [Entry(path, state, NOTHING) for path, state, _ in deepest_first]
    async with files.write_lock:
        ids = recorder.record_entries(entries, _contents(items))
        deleted = 0
        try:
            for item in deepest_first:
                await _delete(files.workspace, item)
                deleted += 1
                seen.forget(item.path)
        finally:
            recorder.discard(ids[deleted:])
            await _put_under_review(files, entries[:deleted])


async def _put_under_review(files: Files, entries: Sequence[Entry]) -> None:
    """List a change that has been made. A cancel is put off until the caller knows of it too."""
    listing = asyncio.create_task(files.pending.add_entries(entries))
    try:
        await asyncio.shield(listing)
    except asyncio.CancelledError:
        await listing
        if task := asyncio.current_task():
            task.uncancel()
            task.cancel()


async def _delete(workspace: Workspace, item: TreeItem) -> None:
    try:
        if item.state.kind == "folder":
            item.path.rmdir()
        elif item.state.kind == "link":
            item.path.unlink()
        elif not await workspace.replace(item.path, item.data, None):
            raise ToolError(f"{item.path} has just changed, so the deletion stopped there")
    except OSError as error:
        raise ToolError(f"the deletion stopped at {item.path}: {error.strerror}") from error


def _contents(items: Sequence[TreeItem]) -> list[bytes]:
    return [item.data for item in items if item.data is not None]


def _beyond_undo(reason: str) -> ToolError:
    return ToolError(f"nothing was changed: {reason}, so /undo could not bring it back")
