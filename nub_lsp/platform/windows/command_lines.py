"""Turns a list of arguments into what Windows starts, so that each arrives as it was given.

A Windows program gets one line of text and splits it by its own rules. Python quotes for the usual
rules, which neither cmd.exe nor Git's bash follows.
"""

import errno
import ntpath
import re
from collections.abc import Sequence
from typing import NamedTuple

_PLAIN_WORD = re.compile(r"[\w@+./:\\-]+")


class CommandLine(NamedTuple):
    command: list[str] | str  # arguments, or a line for cmd.exe
    variables: dict[str, str]  # to add to the environment


def command_line(argv: Sequence[str]) -> CommandLine:
    """Return how to start a program, whose path is the first argument."""
    program, *arguments = argv
    match ntpath.basename(program).lower(), arguments:
        case "bash.exe", ["-c", script]:  # it would halve doubled backslashes
            run = 'eval "unset NUB_SCRIPT; $NUB_SCRIPT"'
            return CommandLine([program, "-c", run], {"NUB_SCRIPT": script})
        case "cmd.exe", ["/c", script]:
            return CommandLine(_one_line(script.strip()), {})
        case name, _ if name.endswith((".cmd", ".bat")):
            return CommandLine(_one_line(" ".join(map(_batch_word, argv))), {"NUB_PERCENT": "%"})
    return CommandLine(list(argv), {})


def quoted_for_cmd(word: str) -> str:
    """Quote a word so that cmd.exe acts on nothing in it but `%`."""
    if _PLAIN_WORD.fullmatch(word):
        return word
    word = re.sub(r'(\\+)("|\Z)', r"\1\1\2", word)  # or the program would take them for escapes
    return '"' + word.replace('"', '""') + '"'


def _batch_word(word: str) -> str:
    """Quote a batch file's argument. Nothing escapes `%`, but a variable is expanded only once."""
    return quoted_for_cmd(word).replace("%", "%NUB_PERCENT%")


def _one_line(text: str) -> str:
    if "\n" in text or "\r" in text:
        problem = "cmd.exe would run only the first line; use one line, and && between commands"
        raise OSError(errno.EINVAL, problem)
    return text
