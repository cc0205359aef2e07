"""The plain forms of git's revisions and paths. Any other form could name a file in disguise."""

import re
from typing import NamedTuple

from nub_lsp.policy.reach import UnknownReach
from nub_lsp.policy.readers import GIT_EXCLUSION, Reading

# A name, a hash or `@`, then perhaps a place in its log, then steps to its ancestors.
_COMMIT = r"(?:\w(?:[\w/+-]|\.(?!\.))*+|@)(?:@?\{(?:-?[0-9]+|u|upstream)\})?(?:[~^][0-9]*)*"
_REVISION = re.compile(rf"\^?{_COMMIT}(?:\^!)?|(?:{_COMMIT})?\.\.\.?(?:{_COMMIT})?")
_PATH = r"[\w.][\w ./+,=@#$%&()'-]*"
_PATTERN = re.compile(r"[\w ./+,=@#$%&()'*?\[\]-]+")
_FILE_AT_COMMIT = re.compile(rf"(?P<commit>{_COMMIT})?:(?P<path>{_PATH})")
_DESCRIPTION = re.compile(r"-g[0-9a-fA-F]{4}")  # whatever precedes `-gHASH`, it names that object


class FileAtCommit(NamedTuple):
    commit: str  # empty for the index
    path: str


def files_at_commits(reading: Reading) -> list[FileAtCommit]:
    """Return the operands of a `git show` that has only the form `COMMIT:PATH`, or else nothing."""
    if reading.program != "git show":
        return []
    files = []
    for operand in reading.names:
        found = _FILE_AT_COMMIT.fullmatch(operand)
        if not found or ".." in operand or _DESCRIPTION.search(operand):
            return []
        files.append(FileAtCommit(found["commit"] or "", found["path"]))
    return [] if reading.arguments.after_dashes else files


def possible_objects(reading: Reading) -> list[str]:
    """Return each name that git may look up as an object. Raise unless all operands are plain."""
    names: list[str] = []
    for operand in reading.names:
        if _is_plain_path(operand) or _REVISION.fullmatch(operand):
            ends = re.split(r"\.\.\.?", operand.removeprefix("^").removesuffix("^!"))
            names += filter(None, ends)
        elif _is_exclusion(operand):
            names.append(operand)  # `:!x` is also the file `!x` in the index
        else:
            raise UnknownReach(f"{operand} is not a plain revision or path")
    return names


def _is_plain_path(operand: str) -> bool:
    return bool(_PATTERN.fullmatch(operand)) and ".." not in operand.split("/")


def _is_exclusion(operand: str) -> bool:
    found = GIT_EXCLUSION.match(operand)
    return found is not None and ".." not in operand and _is_plain_path(operand[found.end() :])
