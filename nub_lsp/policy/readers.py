"""Recognises a command that only reads, and says what it reads. It starts no program."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nub_lsp.platform.paths import from_shell
from nub_lsp.policy.expansion import Placed, place
from nub_lsp.policy.options import Arguments, option_names, split_arguments
from nub_lsp.policy.reader_table import FIND_TESTS, READERS, RG_FILTERS, Reader
from nub_lsp.policy.script import Script, parse
from nub_lsp.workspace import safe_git

GIT_EXCLUSION = re.compile(r":(?:!|\^|\(exclude\))")
_HARMLESS_ASSIGNMENTS = frozenset(("LC_ALL=C", "LANG=C", "GIT_PAGER=cat", "PAGER=cat"))
_STAND_INS = {"git": shlex.join(safe_git.COMMAND), "rg": "rg --no-config"}
_INTERPRETERS = ("python", "python3", "node")
_GIT_LISTS = ("-l", "--list", "--contains", "--merged", "--no-merged", "--points-at")
_RG_LISTING = frozenset(option_names(RG_FILTERS + "--files --null --sort"))

# A bracket that holds a slash or a backslash ends the expression elsewhere in each sed.
_SED_REGEX = r"(?:[^/\\\[\n]|\\[^\n]|\[\^?+(?:[^][/\\\n]|\[:[a-z]+:\])+\])*+"
_SED_ADDRESS = rf"(?:[0-9]+|\$|\+[0-9]+|/{_SED_REGEX}/)"
_SED_ACTION = rf"[pdq=]|s/{_SED_REGEX}/(?:[^/\\\n]|\\[^\n])*+/[gpI0-9]*"
_SED_COMMAND = rf" *(?:{_SED_ADDRESS}(?:,{_SED_ADDRESS})?)? *!?(?:{_SED_ACTION}) *"
_SED_SCRIPT = rf"{_SED_COMMAND}(?:;{_SED_COMMAND})*;?"


class Reading(NamedTuple):
    """One simple command that only reads, as it runs in one folder."""

    program: str  # its key in READERS
    folder: Path
    arguments: Arguments
    names: list[str]  # the operands that are paths, or for git may be revisions

    @property
    def is_git(self) -> bool:
        return self.program.split()[0] == "git"

    @property
    def paths(self) -> list[Path]:
        """Return what it names to be read. To git, `:!*.pem` names what to leave out."""
        names = self.names
        if self.program in ("git diff", "git grep", "git log", "git show"):
            names = [name for name in names if not GIT_EXCLUSION.match(name)]
        return [self.folder / name for name in names or ["."]]


def readings_of(script: Script, cwd: Path) -> list[Reading] | None:
    """Return what each part of a script reads, or None unless the whole of it only reads."""
    placed = place(script, cwd)
    if not placed or script.writes or any("/dev/" in name for name in script.reads):
        return None  # bash opens a connection for a name below /dev/tcp
    readings = [reading for reading in map(reading_of, placed) if reading]
    return readings if len(readings) == len(placed) else None


def reading_of(command: Placed) -> Reading | None:
    """Return what one simple command reads, or None unless it is known only to read."""
    if not _HARMLESS_ASSIGNMENTS.issuperset(command.part.assignments):
        return None
    words, folder = _without_git_options(command.words, command.folder)
    names = (" ".join(words[:length]) for length in (3, 2, 1))
    program = next((name for name in names if name in READERS), None)
    if program is None or words[: len(program.split())] != program.split():
        return None
    arguments = _arguments(program, words[len(program.split()) :])
    paths = _paths(READERS[program], arguments) if arguments else None
    if arguments is None or paths is None:
        return None
    paths = [from_shell(path) for path in paths]
    # A file's name must not be taken for an option, a pattern or a script.
    if any(match.startswith("-") for match in command.matches):
        return None
    if command.matches and not _globs_only_in_paths(command, paths):
        return None
    return Reading(program, folder, arguments, paths)


def _globs_only_in_paths(command: Placed, paths: list[str]) -> bool:
    """Tell whether the command means the same however many files match, and in whatever order."""
    unexpanded = reading_of(command._replace(words=list(command.part.words), matches=[]))
    globs = [
        word for word, glob in zip(command.part.words, command.part.globs, strict=True) if glob
    ]
    if unexpanded is None or not set(command.matches) <= set(paths):
        return False
    return all(from_shell(word) in unexpanded.names or word in command.words for word in globs)


def guarded(command: str) -> str:
    """Rewrite the parts that may run unasked, so that no configuration adds to what they do."""
    script = parse(command)
    for part in reversed(script.parts) if script.plain else ():
        stand_in = _STAND_INS.get(part.words[0])
        if stand_in and reading_of(Placed(part, Path(), list(part.words), [])):
            command = command[: part.start] + stand_in + command[part.end_of_name :]
    return command


def _without_git_options(words: Sequence[str], folder: Path) -> tuple[list[str], Path]:
    match words:
        case ["git", "--no-pager", *rest]:
            return _without_git_options(["git", *rest], folder)
        case ["git", "-C", target, *rest]:
            return _without_git_options(["git", *rest], folder / from_shell(target))
    return list(words), folder


def _arguments(program: str, words: list[str]) -> Arguments | None:
    if program == "echo":
        return Arguments([], words, [])
    if program == "find":
        return _find_arguments(words)
    reader = READERS[program]
    if reader.refused and any(re.search(reader.refused, word) for word in words):
        return None
    arguments = split_arguments(words, reader.options)
    if arguments is None:
        return None
    if program in _INTERPRETERS and not arguments.options:
        return None  # it would run its input
    if arguments.has("--files") and any(each.name not in _RG_LISTING for each in arguments.options):
        return None  # an option such as `--json` makes ripgrep search after all
    if program in ("sed", "uniq") and _has_option_after_operand(words, arguments):
        return None  # on macOS, `sed 'w FILE' -e p` and `uniq FILE -c` write
    if program.startswith("git ") and _git_may_read_otherwise(reader, words, arguments):
        return None
    return arguments


def _has_option_after_operand(words: list[str], arguments: Arguments) -> bool:
    operands = arguments.operands
    return bool(operands) and words[words.index(operands[0]) :] != operands


def _git_may_read_otherwise(reader: Reader, words: list[str], arguments: Arguments) -> bool:
    """Tell whether git, which goes over its arguments several times, may sort them differently."""
    if "--" in arguments.after_dashes:
        return True
    # In `git log --author -L1,9:FILE`, the first pass takes `-L` for an option.
    values = [option.value or "" for option in arguments.options if option.value in words]
    return reader.operands == "revisions" and any(value.startswith("-") for value in values)


def _find_arguments(words: list[str]) -> Arguments | None:
    position = 0
    while position < len(words) and not words[position].startswith(("-", "(", "!")):
        position += 1
    folders = words[:position]
    while position < len(words):
        if words[position] not in FIND_TESTS:
            return None
        position += 1 + FIND_TESTS[words[position]]
    return Arguments([], folders, [])


def _paths(reader: Reader, arguments: Arguments) -> list[str] | None:
    """Return the operands that name paths, or None if the operands would make the program act."""
    operands = [*arguments.operands, *arguments.after_dashes]
    match reader.operands:
        case "none":
            return None if operands else []
        case "text":
            return []
        case "date format":
            return [] if all(operand.startswith("+") for operand in operands) else None
        case "format and text":  # bash's `%n` assigns to a variable
            return [] if operands and not re.search("%(?!s)", operands[0]) else None
        case "listed names":
            return [] if not operands or arguments.has(*_GIT_LISTS) else None
        case "one file":
            return operands if len(operands) <= 1 else None
        case "pattern and files":
            return operands if arguments.has("-e", "--regexp", "--files") else operands[1:]
        case "script and files":
            scripts = arguments.values("-e") or operands[:1]
            if not all(re.fullmatch(_SED_SCRIPT, script) for script in scripts):
                return None
            return operands if arguments.has("-e") else operands[1:]
    return operands
