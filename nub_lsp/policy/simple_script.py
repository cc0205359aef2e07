"""Reads simple commands, joined by operators, to the letter."""

import glob
import re
from typing import NamedTuple

from nub_lsp.policy.script import Part, Script

# One piece of a word. `$?` is the only expansion, as it always gives a number.
_PIECE = re.compile(
    r"""
      '(?P<single> [^']* )'
    | "(?P<double> (?: [^"$`\\] | \\[^\n] | \$[?|)\ ] | \$(?=") )*+ )"
    | \\(?P<escaped> [^\n] )
    | (?P<wildcard> [*?] )
    | (?P<bare> \$\? | [@^]\{[\w-]*\} | (?<![=:])~ | [^\s'"\\$`*?~\[\]{}()<>|&;] )
    """,
    re.VERBOSE,
)
# An input never gets an output's number: after `1<FILE`, `>/dev/stdout` would overwrite that file.
_REDIRECTION = re.compile(
    r"""
      (?P<copy> [12]?>&[12] ) (?![^\s|&;])
    | (?: (?P<input> 0?< ) | [0-9]?>[>|]? | &>>? ) [ \t]*
    """,
    re.VERBOSE,
)
_OPERATOR = re.compile(r"&&|\|\||\|&|[|;&\n]")
_GAP = re.compile(r"[ \t]*(?:#[^\n]*)?")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=", re.ASCII)
_CONTROL_CHARACTER = re.compile(r"[^\S \t\n]|[\x00-\x08\x7f]")
_KEYWORDS = frozenset((
    "!", "if", "then", "elif", "else", "fi", "for", "select", "while", "until", "do", "done",
    "case", "esac", "in", "function", "time", "coproc",
    "declare", "export", "local", "readonly", "typeset", "unset",
))  # fmt: skip


class _Word(NamedTuple):
    source: str
    text: str
    glob: str | None
    start: int


class _NotPlain(Exception):
    pass


def scan(command: str) -> Script | None:
    """Return None for a command that holds anything else."""
    try:
        return _Scanner(command).script()
    except _NotPlain:
        return None


class _Scanner:
    def __init__(self, command: str) -> None:
        self._command = command
        self._position = 0
        self._script = Script()

    def script(self) -> Script:
        if _CONTROL_CHARACTER.search(self._command):
            raise _NotPlain
        while self._position < len(self._command):
            self._simple_command()
        return self._script

    def _simple_command(self) -> None:
        words: list[_Word] = []
        is_redirected = False
        operator = None
        while not operator and self._take(_GAP) and self._position < len(self._command):
            if redirection := self._take(_REDIRECTION):
                self._redirect(redirection)
                is_redirected = True
            elif not (operator := self._take(_OPERATOR)):
                words.append(self._word())
        then = operator[0] if operator else "\n"
        if words or is_redirected or then != "\n":
            self._script.parts.append(_part(words, then))

    def _redirect(self, redirection: re.Match[str]) -> None:
        if redirection["copy"]:
            return
        target = self._word()
        if target.glob or "$?" in target.source:
            raise _NotPlain
        self._script.note_redirection(target.text, is_input=bool(redirection["input"]))

    def _word(self) -> _Word:
        start = self._position
        text = pattern = ""
        has_wildcard = False
        while piece := self._take(_PIECE):
            literal = piece[piece.lastgroup or 0]
            if piece["double"]:
                literal = re.sub(r'\\([$`"\\])', r"\1", literal)
            text += literal
            pattern += literal if piece["wildcard"] else glob.escape(literal)
            has_wildcard |= bool(piece["wildcard"])
        source = self._command[start : self._position]
        is_descriptor = source.isdigit() and self._command.startswith(("<", ">"), self._position)
        if not source or source.startswith(("~", "#")) or is_descriptor:
            raise _NotPlain
        return _Word(source, text, pattern if has_wildcard else None, start)

    def _take(self, token: re.Pattern[str]) -> re.Match[str] | None:
        if found := token.match(self._command, self._position):
            self._position = found.end()
        return found


def _part(written: list[_Word], then: str) -> Part:
    words = list(written)
    assignments = []
    while words and _ASSIGNMENT.match(words[0].source):
        assignments.append(words.pop(0).text)
    if not words or words[0].text in _KEYWORDS or words[0].glob:
        raise _NotPlain
    name = words[0]
    if name.text != "echo" and any("$?" in word.source for word in written):
        raise _NotPlain  # elsewhere, the number could be a part of a path
    return Part(
        source=" ".join(word.source for word in written),
        words=tuple(word.text for word in words),
        assignments=tuple(assignments),
        globs=tuple(word.glob for word in words),
        then=then,
        start=name.start,
        end_of_name=name.start + len(name.source),
    )
