"""Decides which parts of a shell command may run unasked, by a rule or as they only read."""

import glob
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from nub_lsp.config.places import Project, real
from nub_lsp.platform.programs import is_shadowed
from nub_lsp.policy import commands, git_reach, kinds, stored_map
from nub_lsp.policy.expansion import Placed, place
from nub_lsp.policy.paths import Paths
from nub_lsp.policy.reach import UnknownReach, files_below, files_searched, leads_through_proc
from nub_lsp.policy.readers import Reading, reading_of, readings_of
from nub_lsp.policy.script import Script


class Need(NamedTuple):
    """An approval that a command lacks."""

    rule: str | None  # for one of its parts; None where only the whole command can be remembered
    reason: str = ""


class CommandRules:
    def __init__(self, project: Project, paths: Paths, may_read: Callable[[Path], bool]) -> None:
        self._project = project
        self._paths = paths
        self._may_read = may_read

    def needs(
        self,
        script: Script,
        allowed: Sequence[str],
        remembered: Sequence[str],
        spares_readers: bool,
    ) -> Iterator[Need]:
        """Yield what the user must approve before a script runs."""
        placed = place(script, self._project.cwd)
        redirected = [*script.reads, *script.writes]
        if not placed or not self._are_in_project(
            command.folder / name for command in placed for name in redirected
        ):
            yield Need(None)
            return
        acting: list[list[str]] = []  # the commands so far that do more than read
        for command in placed:
            reading = reading_of(command)
            if not reading:
                acting.append(command.words)
            if commands.is_allowed(command.part, allowed):
                continue
            if self._is_remembered(command, remembered):
                continue
            if not (reading and spares_readers) or script.writes:
                yield Need(self._rule_for(command))
            elif reason := self._objection_to(reading):
                yield Need(self._rule_for(command), reason)
            elif reason := self._objection_to_files(git_reach.files_shown_after(reading, acting)):
                yield Need(None, reason)

    def objection_to_reading(self, script: Script) -> str:
        """Return why a script may do more than read what the model may read, or nothing."""
        readings = readings_of(script, self._project.cwd)
        if readings is None:
            return "it is not known only to read"
        inputs = {reading.folder / name for reading in readings for name in script.reads}
        objections = [*map(self._objection_to_path, inputs), *map(self._objection_to, readings)]
        return next(filter(None, objections), "")

    def _objection_to(self, reading: Reading) -> str:
        """Return why a command that only reads must ask all the same, or nothing."""
        program = reading.program.split()[0]
        own_folders = self._project.folders if self._project.root else ()  # else it is the home
        if is_shadowed(program, [reading.folder], own_folders):
            return f"`{program}` may be a program of the project"
        for path in (reading.folder, *reading.paths, *_stray_files(reading)):
            if objection := self._objection_to_path(path):
                return objection
        reach = git_reach.files_shown(reading) if program == "git" else files_searched(reading)
        return self._objection_to_files(reach)

    def _objection_to_files(self, files: Iterable[str]) -> str:
        try:
            return next(self._objections_to_files(files), "")
        except UnknownReach as error:
            return str(error)

    def _objection_to_path(self, path: Path) -> str:
        if self._paths.is_denied(path):
            return f"it could show {self._project.name_of(path)}, which is denied"
        if leads_through_proc(path):
            return f"{path} leads through /proc"
        return "" if self._may_read(path) else f"it reads {real(path)}"

    def _is_remembered(self, command: Placed, rules: Sequence[str]) -> bool:
        """Tell whether a stored rule covers a command. A kind covers it only within the project."""
        part = command.part
        if not (rules and self._are_in_project([command.folder])):
            return False
        if self._fits_a_kind(command):
            forms = (part.source, commands.joined(command.words))
            return any(commands.matches(form, rule) for form in forms for rule in rules)
        return not command.matches and glob.escape(part.source) in rules

    def _rule_for(self, command: Placed) -> str | None:
        if self._fits_a_kind(command):
            return kinds.rule_for(command.part)
        if self._are_in_project([command.folder]) and not command.matches:
            return glob.escape(command.part.source)
        return None

    def _are_in_project(self, paths: Iterable[Path]) -> bool:
        return all(
            self._project.contains(real(path)) and not leads_through_proc(path) for path in paths
        )

    def _fits_a_kind(self, command: Placed) -> bool:
        names = {".", *kinds.possible_paths(command.words, command.part.assignments)}
        names.update(kinds.destinations(command.words))
        paths = [command.folder / os.path.expanduser(name) for name in names - {os.devnull}]
        if any(match.startswith("-") for match in command.matches):
            return False
        if any(self._paths.runs_later(path) or self._paths.is_denied(path) for path in paths):
            return False
        if not (self._are_in_project(paths) and kinds.fits_a_kind(command.part)):
            return False
        # In another place, a denied file may no longer match its pattern.
        taken = [command.folder / name for name in kinds.moved_or_copied(command.words)]
        return not self._objection_to_files(files_below(taken))

    def _objections_to_files(self, files: Iterable[str]) -> Iterator[str]:
        real_folders: dict[str, str] = {}
        inside = tuple(os.path.join(folder, "") for folder in self._project.folders)
        for file in files:
            folder, name = os.path.split(file)
            if folder not in real_folders:
                real_folders[folder] = os.path.realpath(folder)
            target = os.path.join(real_folders[folder], name)
            if os.path.islink(target):
                target = os.path.realpath(target)
            if target.endswith(stored_map.SYMBOL_CACHE):  # the stored map beside it speaks for it
                continue
            if not all(map(self._paths.is_open_entry, {os.path.normpath(file), target})):
                yield f"it could show {self._project.name_of(Path(file))}, which is denied"
            elif not target.startswith(inside) and not self._may_read(Path(target)):
                yield f"it reads {target}"


def _stray_files(reading: Reading) -> Iterator[Path]:
    """Yield the files that are named like an option or its value.

    On macOS, most programs take every word after the first operand for a file.
    """
    if reading.names and not reading.program.startswith(("git", "rg", "grep")):
        for option in reading.arguments.options:
            paths = (reading.folder / word for word in (*option.words, option.value or "."))
            yield from filter(os.path.isfile, paths)
