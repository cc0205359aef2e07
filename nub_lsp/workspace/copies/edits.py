"""Remembers which files of a copy the file tools have changed. They count even if ignored."""

import os
from collections.abc import Iterable
from pathlib import Path

from nub_lsp.core.errors import ToolError
from nub_lsp.workspace.copies.layout import CopyLayout
from nub_lsp.workspace.disk import Disk
from nub_lsp.workspace.trees import paths_in


class CopyDisk(Disk):
    """Notes a name on disk before its file changes, so that a crash loses none."""

    def __init__(self, layout: CopyLayout) -> None:
        self._layout = layout

    async def replace(self, path: Path, old: bytes | None, new: bytes | None) -> bool:
        self._note([path])
        return await super().replace(path, old, new)

    async def move(self, source: Path, target: Path) -> None:
        old_paths = paths_in(source)
        self._note([*old_paths, *(target / path.relative_to(source) for path in old_paths)])
        await super().move(source, target)

    def _note(self, paths: Iterable[Path]) -> None:
        tree = self._layout.tree
        names = [path.relative_to(tree).as_posix() for path in paths if tree in path.parents]
        try:
            with self._layout.edited.open("ab") as file:
                # The separator comes first, to end a name that a full disk has cut short.
                file.writelines(b"\0" + os.fsencode(name) for name in names)
        except OSError as error:
            raise ToolError(f"cannot write {self._layout.edited}: {error.strerror}") from error


def edited_names(layout: CopyLayout) -> list[str]:
    try:
        return [os.fsdecode(name) for name in layout.edited.read_bytes().split(b"\0") if name]
    except FileNotFoundError:
        return []
