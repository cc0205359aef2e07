"""Reads a model's arguments, forgiving the slips that cannot change what a call does."""

import contextlib
import json
from collections.abc import Collection
from typing import Any, TypeVar, get_origin

from pydantic import BaseModel, ValidationError

from nub_lsp.core.errors import ToolError
from nub_lsp.core.record import Json

# Other agents' tools have these. To run a call without one would do what the model did not mean.
_NEVER_IGNORED = frozenset(
    ("cwd", "workdir", "workingdirectory", "directory", "dir", "env", "stdin", "dryrun", "append")
)
_OTHER_AGENTS_NAMES = {"file_path": "path", "filePath": "path", "todos": "items"}
_LIKENESS = 0.75  # of two names, from which one is taken for a misspelling of the other

Arguments = TypeVar("Arguments", bound=BaseModel)


def read_arguments(shape: type[Arguments], tool: str, given: Json) -> tuple[Arguments, list[str]]:
    """Return the checked arguments, and the names of those that were ignored."""
    fields = shape.model_fields
    # Many models send null for an argument that they mean to leave out.
    given = {name: value for name, value in given.items() if value is not None}
    for theirs, ours in _OTHER_AGENTS_NAMES.items():
        if theirs in given and ours in fields and ours not in given:
            given[ours] = given.pop(theirs)
    unset = fields.keys() - given.keys()
    ignored = [name for name in given if name not in fields and not _may_matter(name, unset)]
    kept = {name: value for name, value in given.items() if name not in ignored}
    for name in kept.keys() & fields.keys():
        if get_origin(fields[name].annotation) is tuple:
            kept[name] = _from_json_text(kept[name])
    try:
        return shape.model_validate(kept), ignored
    except ValidationError as error:
        unknown = (f"`{name}` is not an argument" for name in ignored)
        problems = "; ".join([*map(_problem, error.errors()), *unknown])
        names = [name if field.is_required() else f"{name}?" for name, field in fields.items()]
        raise ToolError(f"bad arguments: {problems}. Call {tool}({', '.join(names)}).") from None


def _may_matter(unknown: str, unset: Collection[str]) -> bool:
    """Tell whether an unknown argument may stand for one that would change the result."""
    from difflib import SequenceMatcher

    letters = _letters(unknown)
    for name in map(_letters, unset):
        is_part = min(len(name), len(letters)) > 2 and (name in letters or letters in name)
        if is_part or SequenceMatcher(None, name, letters).ratio() >= _LIKENESS:
            return True
    return letters in _NEVER_IGNORED


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _from_json_text(value: object) -> object:
    """Parse a list that was sent as a string."""
    if isinstance(value, str):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _problem(error: Any) -> str:
    """Put one of pydantic's errors into a few words."""
    name = ".".join(map(str, error["loc"]))
    known = {
        "missing": "is missing",
        "extra_forbidden": "is not an argument",
        "tuple_type": "should be a list",
    }
    said = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f"`{name}` {known.get(error['type'], said)}"
