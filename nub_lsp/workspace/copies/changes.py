"""Finds what has changed in a private copy, and merges it into a file as that is now."""

import os
import stat
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from nub_lsp.core.errors import ToolError
from nub_lsp.workspace.copies.layout import CACHES, NUB_RECORDS, CopyLayout, Manifest
from nub_lsp.workspace.disk import read_file
from nub_lsp.workspace.search.walk import entries_below
from nub_lsp.workspace.text.diff import merge
from nub_lsp.workspace.text.encoding import decode
from nub_lsp.workspace.text.unified import abridged

_INSTALLED = frozenset(("node_modules", ".venv"))


class Version(NamedTuple):
    data: bytes  # of a link, its target
    is_executable: bool = False
    is_link: bool = False

    @classmethod
    def of(cls, data: bytes, mode: int) -> "Version":
        is_link = stat.S_ISLNK(mode)
        return cls(data, bool(mode & stat.S_IXUSR) and not is_link, is_link)


class CopyChange(NamedTuple):
    name: str
    before: Version | None
    after: Version | None

    @property
    def involves_a_link(self) -> bool:
        return any(each and each.is_link for each in (self.before, self.after))

    @property
    def changes_mode(self) -> bool:
        was_executable = bool(self.before and self.before.is_executable)
        return self.after is not None and self.after.is_executable != was_executable

    def diff(self) -> str:
        old, new = (decode(each.data) if each else None for each in (self.before, self.after))
        if self.after is None:
            return f"{self.name} is deleted\n"
        if self.after.is_link:
            return f"{self.name} is a link to {os.fsdecode(self.after.data)}\n"
        if new is None or (self.before and old is None):
            return f"{self.name} is a binary file, and is new or differs\n"
        if self.before and self.before.data == self.after.data:
            return f"{self.name} has another mode\n"
        return abridged(self.name, old.text if old else None, new.text) or f"{self.name} differs\n"


class Conflict(Exception):
    """Both the task and the user have changed the same part of a file."""


def changes_in(layout: CopyLayout, edited: Collection[str]) -> list[CopyChange]:
    """Compare a copy with its start. An ignored file counts only if it is among the `edited`."""
    manifest = layout.read_manifest()
    names = {name for name, entry in manifest.entries.items() if not entry.is_ignored}
    names.update(edited, _new_names(layout, manifest))
    changes = []
    with layout.pack.open("rb") as pack:
        for name in sorted(names):
            before = None
            if entry := manifest.entries.get(name):
                pack.seek(entry.offset)
                before = Version.of(pack.read(entry.size), entry.mode)
            after = version_at(layout.tree / name)
            if after != before:
                changes.append(CopyChange(name, before, after))
    return changes


def _new_names(layout: CopyLayout, manifest: Manifest) -> Iterator[str]:
    not_work = tuple(f"{name}/" for name in (*NUB_RECORDS, *manifest.shared))
    for path in entries_below(layout.tree):
        name = path.relative_to(layout.tree).as_posix()
        if name in manifest.entries or f"{name}/".startswith(not_work) or path == layout.tree:
            continue
        parts = name.split("/")
        if CACHES.isdisjoint(parts) and _INSTALLED.isdisjoint(parts):
            yield name


def version_at(path: Path) -> Version | None:
    try:
        mode = path.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(mode):
        return Version.of(os.fsencode(os.readlink(path)), mode)
    return Version.of(read_file(path) or b"", mode) if stat.S_ISREG(mode) else None


def merged(change: CopyChange, current: bytes | None) -> bytes | None:
    """Return a file with both the task's change and the user's. Raise Conflict if they collide."""
    base = change.before.data if change.before else None
    wanted = change.after.data if change.after else None
    if current in (base, wanted):
        return wanted
    if base == wanted:  # only its mode has changed
        return current
    if base is None or wanted is None or current is None:
        raise Conflict
    base_file, wanted_file, current_file = decode(base), decode(wanted), decode(current)
    if not (base_file and wanted_file and current_file):
        raise Conflict
    text = merge(base_file.text, wanted_file.text, current_file.text)
    if text is None:
        raise Conflict
    try:
        return current_file.encode(text)
    except ToolError:  # the user has changed its encoding to one that lacks a new character
        raise Conflict from None
