"""Tells whether a command that only reads could show what the model may not see."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from nub_lsp.config.places import Project, real
from nub_lsp.platform.programs import is_shadowed
from nub_lsp.policy import git_reach, kind_limits, stored_map
from nub_lsp.policy.expansion import Placed
from nub_lsp.policy.paths import Paths
from nub_lsp.policy.reach import UnknownReach, files_searched, is_recursive, leads_through_proc
from nub_lsp.policy.reader_table import READERS
from nub_lsp.policy.readers import Reading


class Exposure:
    """Each objection is a reason to ask. An empty string means that there is none."""

    def __init__(self, project: Project, paths: Paths, may_read: Callable[[Path], bool]) -> None:
        self._project = project
        self._paths = paths
        self._may_read = may_read

    def objection_to(self, reading: Reading) -> str:
        """Return why a command that only reads must ask all the same."""
        program = reading.program.split()[0]
        own_folders = self._project.folders if self._project.root else ()  # else it is the home
        if is_shadowed(program, [reading.folder], own_folders):
            return f"`{program}` may be a program of the project"
        for path in (reading.folder, *reading.paths, *_stray_files(reading)):
            if objection := self.objection_to_path(path):
                return objection
        return self._objection_to_files(_reach(reading))

    def objection_after(self, reading: Reading, earlier: Sequence[Placed]) -> str:
        """Return why it must ask if these commands run first. Git can bring denied files out."""
        of_git = [each.words for each in earlier if os.path.basename(each.words[0]) == "git"]
        if not (of_git and _shows_contents(reading)):
            return ""
        if not all(map(kind_limits.adds_unforced, of_git)):
            return "what it shows depends on the git command before it"
        if reading.is_git:
            return self._objection_to_files(git_reach.files_not_committed(reading))
        return ""

    def objection_to_path(self, path: Path) -> str:
        """Return why a command must ask before it reads a path that it names."""
        if self._paths.is_denied(path):
            return self._shows_denied(path)
        if leads_through_proc(path):
            return f"{path} leads through /proc"
        return "" if self._may_read(path) else f"it reads {real(path)}"

    def denied_files(self, reading: Reading) -> Iterator[Path]:
        """Yield the denied files whose contents a command is known to reach."""
        if not _shows_contents(reading):
            return
        yield from filter(self._paths.is_denied, reading.paths)
        with suppress(UnknownReach):
            for file, target in _with_targets(_reach(reading)):
                if self._is_denied(file, target):
                    yield Path(file)

    def _objection_to_files(self, files: Iterable[str]) -> str:
        inside = tuple(os.path.join(folder, "") for folder in self._project.folders)
        try:
            for file, target in _with_targets(files):
                if self._is_denied(file, target):
                    return self._shows_denied(Path(file))
                if not target.startswith(inside) and not self._may_read(Path(target)):
                    return f"it reads {target}"
        except UnknownReach as error:
            return str(error)
        return ""

    def _is_denied(self, file: str, target: str) -> bool:
        if target.endswith(stored_map.SYMBOL_CACHE):  # the stored map beside it speaks for it
            return False
        return not all(map(self._paths.is_open_entry, {os.path.normpath(file), target}))

    def _shows_denied(self, path: Path) -> str:
        return f"it could show {self._project.name_of(path)}, which is denied"


def _reach(reading: Reading) -> Iterator[str]:
    return git_reach.files_shown(reading) if reading.is_git else files_searched(reading)


def _shows_contents(reading: Reading) -> bool:
    if reading.is_git:
        return git_reach.shows_contents(reading)
    opens_files = bool(reading.names) and READERS[reading.program].operands != "names"
    return opens_files or is_recursive(reading)


def _with_targets(files: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield each file with where its links lead. A folder is resolved once, as a walk is long."""
    real_folders: dict[str, str] = {}
    for file in files:
        folder, name = os.path.split(file)
        if folder not in real_folders:
            real_folders[folder] = os.path.realpath(folder)
        target = os.path.join(real_folders[folder], name)
        yield file, os.path.realpath(target) if os.path.islink(target) else target


def _stray_files(reading: Reading) -> Iterator[Path]:
    """Yield the files that are named like an option or its value.

    On macOS, most programs take every word after the first operand for a file.
    """
    if reading.names and not reading.program.startswith(("git", "rg", "grep")):
        for option in reading.arguments.options:
            paths = (reading.folder / word for word in (*option.words, option.value or "."))
            yield from filter(os.path.isfile, paths)
