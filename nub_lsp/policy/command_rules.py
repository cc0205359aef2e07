"""Decides which parts of a shell command may run unasked, by a rule or as they only read."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from nub_lsp.config.places import Project, real
from nub_lsp.policy import commands, kind_limits, kinds
from nub_lsp.policy.expansion import Placed, place
from nub_lsp.policy.exposure import Exposure
from nub_lsp.policy.paths import Paths
from nub_lsp.policy.reach import UnknownReach, files_below, leads_through_proc
from nub_lsp.policy.readers import reading_of, readings_of
from nub_lsp.policy.script import Script

MAX_FILES_MOVED = 500  # by a command that a kind covers; each is judged like a path that it names
# It is no reader, as it can start a program, but its reach is known.
_VERBOSE_STATUS = re.compile(r"git status (.* )?(-[bsz]*v|--v)")
_ITS_DIFF = ["git", "diff", "HEAD"]


class Need(NamedTuple):
    """An approval that a command lacks."""

    rule: str | None  # for one of its parts; None where only the whole command can be remembered
    reason: str = ""


class CommandRules:
    def __init__(self, project: Project, paths: Paths, may_read: Callable[[Path], bool]) -> None:
        self._project = project
        self._paths = paths
        self._exposure = Exposure(project, paths, may_read)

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
        for position, command in enumerate(placed):
            if self._is_covered(command, allowed, remembered):
                continue
            reading = reading_of(command)
            if not (reading and spares_readers) or script.writes:
                yield Need(self._rule_for(command))
            elif reason := self._exposure.objection_to(reading):
                yield Need(self._rule_for(command), reason)
            elif reason := self._exposure.objection_after(
                reading, _may_run_before(placed, position)
            ):
                yield Need(None, reason)

    def objection_to_reading(self, script: Script) -> str:
        """Return why a script may do more than read what the model may read, or nothing."""
        readings = readings_of(script, self._project.cwd)
        if readings is None:
            return "it is not known only to read"
        inputs = {reading.folder / name for reading in readings for name in script.reads}
        objections = [
            *map(self._exposure.objection_to_path, inputs),
            *map(self._exposure.objection_to, readings),
        ]
        return next(filter(None, objections), "")

    def denied_files_in_reach(
        self, script: Script, allowed: Sequence[str], remembered: Sequence[str], only_of_git: bool
    ) -> Iterator[Path]:
        """Yield the denied files that are in reach of the reading parts that no rule covers."""
        for command in place(script, self._project.cwd) or []:
            shows_diff = _VERBOSE_STATUS.match(" ".join(command.words))
            reading = reading_of(command._replace(words=_ITS_DIFF) if shows_diff else command)
            if not reading or (only_of_git and not reading.is_git):
                continue
            if not self._is_covered(command, allowed, remembered):
                yield from self._exposure.denied_files(reading)

    def _is_covered(
        self, command: Placed, allowed: Sequence[str], remembered: Sequence[str]
    ) -> bool:
        return commands.is_allowed(command.part, allowed) or self._is_remembered(
            command, remembered
        )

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
        if any(match.startswith("-") for match in command.matches):
            return False
        names = {".", *kind_limits.possible_paths(command.words, command.part.assignments)}
        paths = [command.folder / os.path.expanduser(name) for name in names - {os.devnull}]
        if not (self._are_ordinary(paths) and kind_limits.fits_a_kind(command.part)):
            return False
        try:
            return self._are_ordinary(_paths_moved_or_copied(command))
        except UnknownReach:
            return False

    def _are_ordinary(self, paths: Iterable[Path]) -> bool:
        """Tell whether all the paths are in the project, and none is denied or runs later."""
        return all(
            self._are_in_project([path])
            and not (self._paths.runs_later(path) or self._paths.is_denied(path))
            for path in paths
        )


def _may_run_before(placed: Sequence[Placed], position: int) -> list[Placed]:
    """Return the commands that do more than read, and may have run when this one starts."""
    has_background = any(command.part.then == "&" for command in placed)
    earlier = placed if has_background else placed[:position]
    return [command for command in earlier if not reading_of(command)]


def _paths_moved_or_copied(command: Placed) -> Iterator[Path]:
    """Yield each file that `mv` or `cp` would take, and each place where it may end up."""
    operands = [command.folder / name for name in kind_limits.operands_of_a_move(command.words)]
    for source in operands[:-1]:
        files = list(islice(files_below(source), MAX_FILES_MOVED + 1))
        if len(files) > MAX_FILES_MOVED:
            raise UnknownReach("it takes too many files to be checked")
        target = operands[-1]
        # An earlier command of the line may make the target a folder.
        places = [target / source.name] if target.is_dir() else [target, target / source.name]
        for file in (source, *map(Path, files)):
            yield file
            yield from (each / file.relative_to(source) for each in places)
