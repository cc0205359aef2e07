"""Finds the files whose contents a reading command could show, beyond those that it names."""

import os
import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from nub_lsp.platform.programs import installed
from nub_lsp.policy.options import Arguments, option_names
from nub_lsp.policy.reader_table import READERS, RG_FILTERS
from nub_lsp.policy.readers import Reading

MAX_SECONDS = 20
MAX_LINKS = 40  # as many as Linux follows
_GIT_OBJECTS = os.path.join(os.sep, ".git", "objects")  # many files, and all compressed


class UnknownReach(Exception):
    """Says why nub cannot tell what a command would show."""


def is_recursive(reading: Reading) -> bool:
    """Tell whether a program other than git opens the files in the folders that it is given."""
    if reading.program in ("grep", "egrep"):
        return reading.arguments.has("-r", "-R", "--recursive")
    return reading.program == "rg" or READERS[reading.program].operands == "trees"


def files_searched(reading: Reading) -> Iterator[str]:
    """Yield the files that a recursive program would open, by their absolute paths."""
    if reading.program == "rg":
        yield from _ripgrep_files(reading)
    elif is_recursive(reading):
        follows_links = reading.program == "diff" or reading.arguments.has("-R")
        yield from _walk(reading.paths, reading.arguments, follows_links)


def files_below(folder: Path) -> Iterator[str]:
    """Yield all that a move or a copy of a folder would take along."""
    return _walk([folder], Arguments([], [], []), follows_links=True)


def leads_through_proc(path: Path, links: int = 0) -> bool:
    """Tell whether a path uses a link like `/proc/self/cwd`, which leads elsewhere for nub."""
    for link in filter(os.path.islink, (*path.parents, path)):
        folder = Path(os.path.realpath(link.parent))
        if folder.is_relative_to("/proc") or links == MAX_LINKS:
            return True
        if leads_through_proc(folder / os.readlink(link), links + 1):
            return True
    return False


def output_of(argv: Sequence[str], folder: Path, given: str = "") -> tuple[int, str]:
    """Run a program that lists what a command would touch. Return its status and output."""
    try:
        done = subprocess.run(
            argv, cwd=folder, input=os.fsencode(given), capture_output=True, timeout=MAX_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise UnknownReach("it reads too much to be checked for denied files") from None
    except OSError as error:
        raise UnknownReach(f"it could not be checked: {error.strerror}") from None
    return done.returncode, os.fsdecode(done.stdout)


def _ripgrep_files(reading: Reading) -> Iterator[str]:
    """Let ripgrep say which files it would search, as only it knows all of its rules."""
    program = installed("rg")
    if not program or not reading.folder.is_dir() or reading.arguments.has("--files", "--version"):
        return
    filters = [each for each in reading.arguments.options if each.name in option_names(RG_FILTERS)]
    # Each value is a word of its own, as ripgrep would drop the `=` from `-g=GLOB`.
    options = [word for option in filters for word in option if word is not None]
    argv = [program, "--no-config", "--files", "--null", *options, "--", *(reading.names or ["."])]
    _, listing = output_of(argv, reading.folder)
    for name in listing.split("\0")[:-1]:
        yield os.path.join(reading.folder, name)


def _walk(roots: Sequence[Path], arguments: Arguments, follows_links: bool) -> Iterator[str]:
    deadline = time.monotonic() + MAX_SECONDS
    included, excluded = arguments.values("--include"), arguments.values("--exclude")
    if included and (excluded or not all(map(_is_simple_glob, included))):
        included = excluded = []  # which of them counts depends on their order
    excluded_folders = arguments.values("--exclude-dir")
    waiting = [str(root) for root in roots]
    entered = set()
    while waiting:
        folder = waiting.pop()
        if time.monotonic() > deadline:
            raise UnknownReach("it reads too much to be checked for denied files")
        if (target := os.path.realpath(folder)) in entered:
            continue
        entered.add(target)
        for entry in _entries(folder):
            if entry.is_symlink() and not follows_links:
                continue
            if entry.is_symlink() and leads_through_proc(Path(entry.path)):
                raise UnknownReach(f"{entry.path} leads through /proc")
            if not (os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()):
                is_included = not included or _matches_any(entry.name, included)
                if is_included and not _matches_any(entry.name, excluded):
                    yield entry.path
            elif not (
                entry.path.endswith(_GIT_OBJECTS) or _matches_any(entry.name, excluded_folders)
            ):
                waiting.append(entry.path)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:  # then the program cannot list it either
        return []


def _matches_any(name: str, patterns: Sequence[str]) -> bool:
    return any(_is_simple_glob(pattern) and fnmatchcase(name, pattern) for pattern in patterns)


def _is_simple_glob(pattern: str) -> bool:
    """Tell whether grep and Python are sure to read a glob alike."""
    return bool(re.fullmatch(r"[\w.*+-]+", pattern, re.ASCII))
