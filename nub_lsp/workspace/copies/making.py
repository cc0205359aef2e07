"""Makes a private copy: the project as the user sees it, less what is denied or made again."""

import contextlib
import json
import os
import shutil
import stat
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import BinaryIO, NamedTuple

from nub_lsp.core.errors import NubError
from nub_lsp.platform.files import create_quickly, read_quickly
from nub_lsp.workspace.copies import node_modules
from nub_lsp.workspace.copies.layout import CACHES, BaseEntry, CopyLayout, Manifest
from nub_lsp.workspace.disk import MAX_FILE_BYTES
from nub_lsp.workspace.git import NEVER_ENTERED
from nub_lsp.workspace.records import RECORD_FOLDERS
from nub_lsp.workspace.search.git_facts import INDEX_OF_COPY, as_git_compares, facts_of
from nub_lsp.workspace.search.walk import entries_below

MAX_FILES = 250_000
MAX_TOTAL_BYTES = 4 * 2**30
MAX_IGNORED_FILE_BYTES = 16 * 2**20
MAX_SEARCHED_ENTRIES = 20_000  # of an ignored folder, for a denied file

_PACK_BUFFER_BYTES = 2**20
_BUILD_OUTPUT = frozenset(
    ("build", "_build", "dist", "out", "target", "obj", "coverage", "htmlcov")
)
_DEPENDENCIES = frozenset(("vendor", "deps", "Pods", "bower_components", ".yarn", ".pixi"))
_AGENT_SETTINGS = frozenset((".nub", ".claude", ".agents", ".cursor"))  # wanted though ignored


class Original(NamedTuple):
    root: Path
    is_allowed: Callable[[str], bool]
    unsaved: Mapping[str, bytes]  # by absolute name


def make_copy(
    original: Original, layout: CopyLayout, is_mounted: bool, abandoned: threading.Event
) -> Manifest:
    """Copy the project. This blocks, and stops early once `abandoned` is set."""
    _carry_ignore_settings(original.root, layout.tree / ".git")
    with layout.pack.open("wb", buffering=_PACK_BUFFER_BYTES) as pack:
        copier = _Copier(original, layout, pack, Manifest({}, [], [], is_mounted))
        waiting = [str(original.root)]
        while waiting and not abandoned.is_set():
            waiting += copier.copy_folder(waiting.pop())
        copier.add_files_never_saved()
        copier.write_index()
    if not abandoned.is_set():
        layout.write_manifest(copier.manifest)
    return copier.manifest


def _carry_ignore_settings(root: Path, records: Path) -> None:
    """Make a `.git` that git passes over, but by which nub ignores the same files as in `root`."""
    git = facts_of(root)
    (records / "info").mkdir(parents=True)
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        shutil.copyfile(git.own_exclusions, records / "info" / "exclude")
    excludes_file = json.dumps(str(git.excludes_file), ensure_ascii=False)  # quoted as git wants
    settings = f"[core]\nignoreCase = {git.ignores_case}\nexcludesFile = {excludes_file}\n"
    (records / "config").write_bytes(os.fsencode(settings))


class _Copier:
    """Works on strings, since making a Path costs as much as copying a small file."""

    def __init__(
        self, original: Original, layout: CopyLayout, pack: BinaryIO, manifest: Manifest
    ) -> None:
        self.manifest = manifest
        self._original = original
        self._pack = pack
        self._packed_bytes = 0
        self._root = os.path.join(original.root, "")
        self._tree = os.path.join(layout.tree, "")
        self._own_folder = str(layout.folder.parent)
        self._not_ignored = set(entries_below(original.root))
        if len(self._not_ignored) > MAX_FILES:
            raise _too_large()

    def copy_folder(self, folder: str) -> list[str]:
        """Copy a folder's files, and return the subfolders that are to be copied too."""
        try:
            entries = list(os.scandir(folder))
        except (PermissionError, FileNotFoundError):
            self.manifest.left_out.append(self._name_of(folder))
            return []
        subfolders = []
        for entry in entries:
            name = self._name_of(entry.path)
            if not self._is_wanted(entry, name):
                continue
            if not entry.is_dir(follow_symlinks=False):
                self._copy_file(entry, name)
            elif self._place_folder(entry, name):
                subfolders.append(entry.path)
        return subfolders

    def add_files_never_saved(self) -> None:
        for path, data in self._original.unsaved.items():
            is_new = path.startswith(self._root) and not os.path.lexists(path)
            if is_new and self._original.is_allowed(path):
                target = Path(self._tree, self._name_of(path))
                if Path(os.path.realpath(target)).is_relative_to(self._tree):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    target.write_bytes(data)
                    self._keep_version(path, data, target.stat().st_mode)

    def write_index(self) -> None:
        """List the files that count in the original, so that no ignore rule hides them here."""
        counted = set(map(self._name_of, self._not_ignored)).intersection(self.manifest.entries)
        index = as_git_compares("".join(f"{name}\0" for name in counted), ignores_case=False)
        Path(self._tree, ".git", INDEX_OF_COPY).write_bytes(index)

    def _is_wanted(self, entry: os.DirEntry[str], name: str) -> bool:
        if entry.name in NEVER_ENTERED or entry.name in CACHES or entry.path == self._own_folder:
            return False
        return name not in RECORD_FOLDERS and self._original.is_allowed(entry.path)

    def _place_folder(self, entry: os.DirEntry[str], name: str) -> bool:
        """Make, share or pass over a folder. Tell whether its contents are to be copied."""
        is_environment = os.path.exists(os.path.join(entry.path, "pyvenv.cfg"))
        if is_environment or entry.name == node_modules.NAME:
            self._share(name)
        elif entry.path in self._not_ignored or not _AGENT_SETTINGS.isdisjoint(name.split("/")):
            os.mkdir(self._tree + name)
            return True
        elif entry.name in _BUILD_OUTPUT:
            pass
        elif entry.name in _DEPENDENCIES or self._holds_nothing_denied(entry.path):
            self._share(name)
        else:
            self.manifest.left_out.append(name)
        return False

    def _share(self, name: str) -> None:
        if self.manifest.is_mounted:
            os.mkdir(self._tree + name)
        elif os.path.basename(name) == node_modules.NAME:
            root = self._original.root
            node_modules.link_packages(root / name, root, Path(self._tree))
        else:
            try:
                os.symlink(self._root + name, self._tree + name, target_is_directory=True)
            except OSError:  # Windows allows links only in Developer Mode
                self.manifest.left_out.append(name)
                return
        self.manifest.shared.append(name)

    def _holds_nothing_denied(self, folder: str) -> bool:
        searched = 0
        for parent, folders, files in os.walk(folder):
            searched += len(folders) + len(files)
            paths = (os.path.join(parent, name) for name in (*folders, *files))
            if searched > MAX_SEARCHED_ENTRIES or not all(map(self._original.is_allowed, paths)):
                return False
        return True

    def _copy_file(self, entry: os.DirEntry[str], name: str) -> None:
        try:
            status = entry.stat(follow_symlinks=False)
            data = self._contents(entry.path, status)
        except FileNotFoundError:
            return
        except PermissionError:
            data = None
        if data is None:
            self.manifest.left_out.append(name)
            return
        target = self._tree + name
        if stat.S_ISLNK(status.st_mode):
            os.symlink(os.fsdecode(data), target)
        else:
            create_quickly(target, data, stat.S_IMODE(status.st_mode))
        self._keep_version(entry.path, data, status.st_mode)

    def _contents(self, path: str, status: os.stat_result) -> bytes | None:
        if stat.S_ISLNK(status.st_mode):
            return os.fsencode(self._link_target(path))
        if path in self._original.unsaved:
            return self._original.unsaved[path]
        limit = MAX_FILE_BYTES if path in self._not_ignored else MAX_IGNORED_FILE_BYTES
        if not stat.S_ISREG(status.st_mode) or status.st_size > limit:
            return None
        return read_quickly(path, status.st_size)

    def _link_target(self, link: str) -> str:
        """Return a target that leads to the same file, and never back into the original."""
        written = os.readlink(link)
        leads_to = os.path.join(os.path.realpath(link), "")
        if not leads_to.startswith(self._root):
            return os.path.dirname(leads_to)
        next_step = os.path.normpath(os.path.join(os.path.dirname(link), written))
        shortest = os.path.relpath(next_step, os.path.dirname(link))
        stays_inside = next_step.startswith(self._root) and os.path.normpath(written) == shortest
        return written if stays_inside else os.path.relpath(leads_to, os.path.dirname(link))

    def _keep_version(self, path: str, data: bytes, mode: int) -> None:
        offset = self._packed_bytes
        if offset > MAX_TOTAL_BYTES:
            raise _too_large()
        self._packed_bytes += self._pack.write(data)
        is_ignored = path not in self._not_ignored and path not in self._original.unsaved
        self.manifest.entries[self._name_of(path)] = BaseEntry(offset, len(data), mode, is_ignored)

    def _name_of(self, path: str) -> str:
        return path[len(self._root) :].replace(os.sep, "/")


def _too_large() -> NubError:
    return NubError(
        f"the project has over {MAX_FILES:,} files or {MAX_TOTAL_BYTES >> 30} GiB that are not "
        "ignored, too much to copy; add what is generated to .gitignore"
    )
