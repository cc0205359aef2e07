"""Turns the sections of a patch into steps that can be tried first, and taken back."""

import contextlib
import os
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from nub_lsp.core.display import clipped
from nub_lsp.core.errors import ToolError
from nub_lsp.tools.base import ToolContext
from nub_lsp.tools.delete import Delete, diff_of_deletion
from nub_lsp.tools.move import Move
from nub_lsp.tools.nearest import nearest_text
from nub_lsp.tools.write import Write
from nub_lsp.workspace.files import Change
from nub_lsp.workspace.text.merging import merge
from nub_lsp.workspace.text.patch_format import PatchSection
from nub_lsp.workspace.text.patching import ChunkNotFoundError, apply_chunks
from nub_lsp.workspace.text.unified import abridged
from nub_lsp.workspace.trees import delete_tree, move_tree, paths_in, read_tree

MAX_QUOTED = 1_000  # characters

Undo = Callable[[], Awaitable[None]]


class FilePatch:
    """All that a patch does to one file: change its text, and then move it; or delete it."""

    def __init__(self, context: ToolContext, sections: Sequence[PatchSection]) -> None:
        self.name = sections[0].path
        self.path = context.locate(self.name)
        self.move_to = sections[-1].move_to
        self.change: Change | None = None
        self._context = context
        self._sections = sections
        self.is_deletion = sections[-1].kind == "Delete"
        kinds = [section.kind for section in sections]
        is_replacement = kinds == ["Delete", "Add"]
        only_updates_follow = set(kinds[1:]) <= {"Update"} and kinds[0] != "Delete"
        moves_early = any(section.move_to for section in sections[:-1])
        if moves_early or not (len(kinds) == 1 or is_replacement or only_updates_follow):
            raise ToolError(f"the patch's sections for {self.name} conflict; give it one")
        self._replaced: str | None = None  # the text that a deletion and an addition replace

    @property
    def changes_text(self) -> bool:
        return any(section.kind == "Add" or section.chunks for section in self._sections)

    async def try_out(self) -> str:
        """Return the diff that this would make. Raise ToolError if it cannot be applied."""
        context = self._context
        heading = ""
        if self._sections[0].kind == "Delete":
            items = await Delete(path=self.name).plan(context)
            if items[0].state.kind == "folder":
                raise ToolError(f"{self.name} is a folder; delete each of its files")
            if self.is_deletion:
                return diff_of_deletion(context.project, items[0]) or f"delete {self.name}\n"
            if items[0].state.kind == "link":  # the new text would go into its target
                raise ToolError(f"{self.name} is a link; delete it in a patch of its own")
            self._replaced = await context.files.read(self.path)
        if self.move_to:
            await Move(path=self.name, to=self.move_to).plan(context)
            heading = f"rename from {self.name}\nrename to {self.move_to}\n"
        if not self.changes_text:
            return heading
        text = await context.files.read(self.path)
        return heading + abridged(context.project.name_of(self.path), text, self.rewrite(text))

    async def change_text(self) -> Undo:
        files = self._context.files
        new_folders = _missing_folders(self.path)
        change = self.change = await files.change(self.path, self.rewrite)
        if self._sections[-1].kind == "Add":
            files.seen.wrote(self.path, self._sections[-1].content, change.after)
        else:
            files.seen.edited(self.path, change.before or "", change.after)

        def put_back(text: str | None) -> str:
            merged = merge(change.after, change.before or "", text or "")
            if merged is None:
                raise ToolError(f"the user has typed in {self.name}")
            return merged

        async def undo() -> None:
            if change.before is None:
                await delete_tree(files, await read_tree(self._context.workspace, [self.path]))
                _remove_folders(new_folders)
            else:
                restored = await files.change(self.path, put_back)
                files.seen.edited(self.path, restored.before or "", restored.after)

        return undo

    async def move(self) -> Undo:
        context = self._context
        items, target = await Move(path=self.name, to=self.move_to).plan(context)
        new_folders = _missing_folders(target)
        await move_tree(context.files, items, target)

        async def undo() -> None:
            moved = await read_tree(context.workspace, paths_in(target))
            await move_tree(context.files, moved, items[0].path)
            _remove_folders(new_folders)

        return undo

    async def delete(self) -> Undo:
        context = self._context
        (item,) = await Delete(path=self.name).plan(context)
        await delete_tree(context.files, [item])

        async def undo() -> None:
            if item.state.kind == "link":
                os.symlink(item.data or b"", item.path)
            elif await context.workspace.replace(item.path, None, item.data):
                item.path.chmod(item.state.mode or 0o644)

        return undo

    def rewrite(self, text: str | None) -> str:
        """Return the file's new text. This runs again if the user types meanwhile."""
        if self._sections[0].kind == "Delete":
            if text != self._replaced:
                raise ToolError(f"{self.name} has just changed; read it again")
            return self._sections[-1].content
        for section in self._sections:
            text = self._with_section(section, text)
        return text or ""

    def _with_section(self, section: PatchSection, text: str | None) -> str:
        if section.kind == "Add":
            if text and self._context.seen.whole(self.path) is None:
                raise ToolError(f"{self.name} exists; update it, or read all of it first")
            write = Write(path=self.name, content=section.content)
            return write.rewrite(self._context, self.path, text)
        if text is None:
            raise ToolError(f"{self.name} does not exist; create it with `*** Add File:`")
        try:
            return apply_chunks(text, section.chunks)
        except ChunkNotFoundError as error:
            sought = str(error)
            raise ToolError(
                f"these lines are not in {self.name}, or not after the chunk before:\n"
                f"{clipped(sought, MAX_QUOTED)}\n{nearest_text(text, sought or ' ')}"
            ) from None


def file_patches(context: ToolContext, sections: Sequence[PatchSection]) -> list[FilePatch]:
    """Group the sections by their files, and refuse a move to a path that has another part."""
    by_path: dict[Path, list[PatchSection]] = {}
    for section in sections:
        by_path.setdefault(context.locate(section.path), []).append(section)
    taken = set(by_path)
    for section in sections:
        if section.move_to and context.locate(section.move_to) == context.locate(section.path):
            section.move_to = ""
        target = context.locate(section.move_to)
        if section.move_to and target in taken:
            raise ToolError(f"{section.move_to} is named twice; move to it in a patch of its own")
        taken.add(target)
    return [FilePatch(context, group) for group in by_path.values()]


def _missing_folders(path: Path) -> list[Path]:
    return [folder for folder in path.parents if not os.path.lexists(folder)]


def _remove_folders(deepest_first: Sequence[Path]) -> None:
    for folder in deepest_first:
        with contextlib.suppress(OSError):  # something else is in it by now
            folder.rmdir()
