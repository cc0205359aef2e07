"""Gives each file one name, however the model, the editor or a shell has spelt it."""

import os
import stat
import sys
from collections.abc import Iterable
from pathlib import Path

if sys.platform == "win32":
    from nub_lsp.platform.windows import names
else:
    from nub_lsp.platform.spelling import as_listed


def canonical(path: Path) -> Path:
    """Follow the links in a path, and spell it as the disk does. This does not raise at a loop."""
    if sys.platform == "win32":  # where `realpath` also undoes junctions, short names and case
        path = Path(os.path.abspath(path))
        try:
            name = names.plain(os.path.realpath(names.extended(str(path))))
        except OSError:  # not every file system can tell a file's own name
            return canonical(path.parent) / path.name if path.name else path
    else:
        name = as_listed(os.path.realpath(path))
    return Path(name)


def leads_elsewhere(path: Path) -> bool:
    """Tell whether an absolute path is a link, or lies behind one."""
    if sys.platform == "win32":
        return canonical(path) != path
    return os.path.realpath(path) != str(path)


def openable(path: Path) -> Path:
    """Return the form of an absolute path that the system opens, however long it is."""
    if sys.platform == "win32":
        return Path(names.extended(str(path)))
    return path


def with_slashes(name: str) -> str:
    """Return a path with forward slashes, as patterns, models and bash expect them."""
    return name.replace(os.sep, "/")


def from_shell(name: str) -> str:
    """Return a name as the system knows it, if it is in the form in which bash prints it."""
    if sys.platform == "win32":
        return names.from_bash(name)
    return name


def shell_spellings(path: Path) -> list[str]:
    """Return the ways in which a command may write an absolute path with forward slashes."""
    if sys.platform == "win32":
        return [path.as_posix(), names.to_bash(path.as_posix())]
    return [str(path)]


def path_of_uri(host: str, path: str) -> Path | None:
    """Return the path for the decoded parts of a `file:` URI, or None if it is not one of ours."""
    if sys.platform == "win32":
        name = names.path_of_uri(host, path)
        return Path(name) if name else None
    return Path(path) if host in ("", "localhost") and path.startswith("/") else None


def name_problem(path: Path, folders: Iterable[Path]) -> str | None:
    """Return why a path must not be looked at. The disks of `folders` and of the home are safe."""
    if sys.platform == "win32":
        return names.name_problem(str(path), map(str, (*folders, Path.home())))
    return None


def is_junction(folder: os.DirEntry[str]) -> bool:
    """Tell whether an entry that passes for a folder is Windows's other kind of link."""
    return sys.platform == "win32" and not is_plain_folder(folder.stat(follow_symlinks=False))


def is_plain_folder(status: os.stat_result) -> bool:
    """Tell from `lstat` whether this is a folder, and not a junction that leads to one."""
    if sys.platform == "win32" and status.st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT:
        return False
    return stat.S_ISDIR(status.st_mode)
