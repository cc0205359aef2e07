"""Turns a pattern of an ignore file into a regular expression that matches as git does.

The libraries for this differ from git in brackets and stars, and can take for ever on many stars.
Git matches bytes, so each character here stands for one byte, as in Latin-1.
"""

import re
import string
from functools import cached_property
from itertools import dropwhile

SPECIAL = re.compile(r"[*?\[\\]")
_RANGE_END = r"(?:-(?:\\.|[^\]\\]))?"
_MEMBERS = rf"(?:\]{_RANGE_END})?+(?:\[:[^\]]{{0,20}}:\]|(?:\\.|[^\]\\]){_RANGE_END})*+"
_TOKEN = re.compile(
    r"(?P<stars>\*+)|(?P<any>\?)|(?P<slash>\\?/)|(?P<text>[^*?\[\\/]+)|\\(?P<escaped>.)"
    rf"|\[(?P<negated>[!^])?+(?P<members>{_MEMBERS})\]|."
)
_MEMBER = re.compile(r"\[:(?P<kind>[^\]]{0,20}):\]|(?P<first>\\.|.)(?:-(?P<last>\\.|.))?")
_VISIBLE = string.ascii_letters + string.digits + string.punctuation
_KINDS = {
    "alnum": string.ascii_letters + string.digits,
    "alpha": string.ascii_letters,
    "blank": " \t",
    "cntrl": "".join(map(chr, (*range(32), 127))),
    "digit": string.digits,
    "graph": _VISIBLE,
    "lower": string.ascii_lowercase,
    "print": f" {_VISIBLE}",
    "punct": string.punctuation,
    "space": " \t\n\r",
    "upper": string.ascii_uppercase,
    "xdigit": string.hexdigits,
}
_STARS = ("*", "**")
_ANY_TEXT = "[^/]*"
_ANY_FOLDERS = "(?:[^/]*/)*"


def in_lower_case(text: str) -> str:
    """Change only ASCII letters, as git does."""
    return text.encode("latin-1").lower().decode("latin-1")


class Wildcard:
    """One pattern. With `ignores_case`, it expects paths in lower case.

    Raises ValueError for a malformed one, which to git matches nothing.
    """

    def __init__(self, pattern: str, ignores_case: bool) -> None:
        self.needle = ""  # the last name of each path that matches holds this
        self._parts: list[list[str]] = [[]]  # the expressions between each two slashes
        self._ignores_case = ignores_case
        folders = pattern[: SPECIAL.split(pattern)[0].rfind("/") + 1]
        self._first_folders = in_lower_case(folders) if ignores_case else folders
        for token in _TOKEN.finditer(pattern):
            if token["slash"]:
                self.needle = ""
                self._parts.append([])
            else:
                self._parts[-1].append(self._expression_of(token))

    def matching(self, prefix: str, listing: str) -> list[str]:
        """Return the names that match after the prefix. The listing parts them by slashes."""
        if not (prefix.startswith(self._first_folders) and self._last_name.search(listing)):
            return []
        return [name for name in listing.split("/") if self._whole_path.fullmatch(prefix + name)]

    @cached_property
    def _last_name(self) -> re.Pattern[str]:
        """Rule out a whole folder by one search, which is far quicker than to try each name."""
        part = dropwhile(lambda expression: expression in _STARS, self._parts[-1])
        return re.compile(_name_expression(list(part)) + "(?![^/])")

    @cached_property
    def _whole_path(self) -> re.Pattern[str]:
        runs = [""]  # what lies between each two `**`
        for number, part in enumerate(self._parts, 1):
            is_last = number == len(self._parts)
            if part == ["**"]:
                runs.append(_ANY_TEXT if is_last else "")
            else:
                runs[-1] += _name_expression(part) + ("" if is_last else "/")
        return re.compile(_joined(runs, _ANY_FOLDERS))

    def _expression_of(self, token: re.Match[str]) -> str:
        if token["stars"]:
            return token["stars"][:2]
        if token["any"]:
            return "[^/]"
        if token["members"]:
            characters: set[str] = set()
            for member in _MEMBER.finditer(token["members"]):
                characters.update(self._characters(member))
            members = re.escape("".join(characters))
            return f"[^/{members}]" if token["negated"] else f"(?!/)[{members}]"
        if token["escaped"]:
            return re.escape(token["escaped"])
        if not token["text"]:
            raise ValueError("a bracket is not closed, or a backslash ends the pattern")
        text = in_lower_case(token["text"]) if self._ignores_case else token["text"]
        self.needle = max(self.needle, text, key=len)
        return re.escape(text)

    def _characters(self, member: re.Match[str]) -> str:
        """Spell out a member of a bracket. Git ignores case only in a range or a class."""
        first = (member["first"] or "")[-1:]
        if member["last"]:
            span = "".join(map(chr, range(ord(first), ord(member["last"][-1]) + 1)))
        elif first:
            return first
        elif member["kind"] in _KINDS:
            span = _KINDS[member["kind"]]
        else:
            raise ValueError("there is no such class of characters")
        return first + span + (in_lower_case(span) if self._ignores_case else "")


def _name_expression(part: list[str]) -> str:
    runs = [""]  # what lies between each two stars
    for expression in part:
        if expression in _STARS:
            runs.append("")
        else:
            runs[-1] += expression
    return _joined(runs, _ANY_TEXT)


def _joined(runs: list[str], gap: str) -> str:
    """Join expressions by gaps. Each inner one keeps its first match, so the time stays short."""
    if len(runs) == 1:
        return runs[0]
    first, *inner, last = runs
    return first + "".join(f"(?>{gap}?{run})" for run in inner) + gap + last
