"""Turns a file or an editor's settings into a Layer, with errors that say what to change."""

import tomllib
import typing
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from nub_lsp.config.mcp import McpServer, shared_tables
from nub_lsp.config.schema import BUILT_IN_TOOLS, VERSION, Layer, Permissions, may_name_tools
from nub_lsp.core.errors import UsageError
from nub_lsp.core.record import Json
from nub_lsp.core.spelling import nearest
from nub_lsp.core.textfile import read_text

_BAD_ESCAPE = ("Unescaped", "Invalid hex value")  # as tomllib says of "C:\src" and "C:\Users"
_EXPECTED = {
    "tuple_type": "should be a list, in square brackets",
    "model_type": "should be a table",
    "dict_type": "should be a table",
    "string_type": "should be text, in quotes",
    "missing": "is missing",
}


def read_layer(path: Path) -> Layer:
    try:
        return parse_layer(tomllib.loads(read_text(path) or ""), str(path))
    except tomllib.TOMLDecodeError as error:
        problem = f"{path} is not valid TOML: {error}"
        if str(error).startswith(_BAD_ESCAPE):
            problem += "; write a path with backslashes in single quotes"
        raise UsageError(problem) from None
    except RecursionError:
        raise UsageError(f"{path} is nested too deeply; flatten it") from None


def read_shared_servers(path: Path, warn: Callable[[str], None]) -> Layer:
    """Read a `.mcp.json`. It may be meant for another client, so a mistake only warns."""
    try:
        text = read_text(path)
        tables = shared_tables(text) if text and text.strip() else []
    except UsageError as error:
        warn(f"{error}; its servers are skipped")
        tables = []
    servers = []
    for table in tables:
        try:
            servers.append(McpServer.model_validate(table))
        except ValidationError as error:
            problems = "; ".join(map(_explain, error.errors()))
            warn(f'mcp server "{table["name"]}": in {path.name}, {problems}')
    return Layer(mcp=tuple(servers))


def parse_layer(data: Json, source: str) -> Layer:
    """Validate a layer. Raise a UsageError that names `source` and lists every mistake."""
    version = data.get("version", VERSION)
    if isinstance(version, int) and version > VERSION:
        raise UsageError(f"{source} is version {version}; this nub reads {VERSION}. Upgrade nub.")
    problems = list(_misspelt_permissions(data))
    try:
        layer = Layer.model_validate(data)
    except ValidationError as error:
        problems = problems or [_explain(details) for details in error.errors()]
    if problems:
        raise UsageError("\n".join(f"{source}: {problem}" for problem in problems))
    return layer


def _misspelt_permissions(data: Json) -> Iterator[str]:
    """Yield a complaint for each unknown key of a `[permissions]` table.

    The table takes any tool's name, so a slip would otherwise protect nothing, silently.
    """
    profiles = data.get("profile")
    owners = {"": data}
    if isinstance(profiles, dict):
        owners |= {f"profile.{name}.": profile for name, profile in profiles.items()}
    valid = [*Permissions.model_fields, *BUILT_IN_TOOLS]
    for prefix, owner in owners.items():
        table = owner.get("permissions") if isinstance(owner, dict) else None
        for key in table if isinstance(table, dict) else ():
            if key not in valid and not may_name_tools(key):
                yield _unknown(f"{prefix}permissions.{key}", key, valid)


def _explain(error: ErrorDetails) -> str:
    """Put one of pydantic's errors in the words of a TOML file."""
    steps = error["loc"]
    key = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in steps)[1:]
    if error["type"] == "extra_forbidden":
        return _unknown(key, str(steps[-1]), _table_at(steps[:-1]).model_fields)
    if error["type"] == "tuple_type" and isinstance(error["input"], dict):
        return f"`{key}` is a list of tables; write [[{key}]]"
    if expected := _EXPECTED.get(error["type"]):
        return f"`{key}` {expected}"
    said = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f"`{key}`: {said}" if key else f"it {said}"


def _unknown(key: str, last_part: str, valid: Iterable[str]) -> str:
    return f"unknown key `{key}`; the nearest valid key is `{nearest(last_part, valid)}`"


def _table_at(steps: Sequence[str | int]) -> type[BaseModel]:
    """Return the class of the table that a path of keys leads to."""
    table: type[BaseModel] = Layer
    for step in steps:
        if isinstance(step, str) and (field := table.model_fields.get(step)):
            kinds = (field.annotation, *typing.get_args(field.annotation))
            table = next((kind for kind in kinds if _is_table(kind)), table)
    return table


def _is_table(kind: object) -> typing.TypeGuard[type[BaseModel]]:
    return isinstance(kind, type) and issubclass(kind, BaseModel)
