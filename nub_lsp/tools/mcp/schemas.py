"""Rewrites a tool's schema so that every model API accepts it, as one bad one fails a request."""

import json
import re
from itertools import chain, count
from typing import Any
from urllib.parse import unquote

from jsonschema import Draft202012Validator, FormatChecker, SchemaError

from nub_lsp.core.record import Json
from nub_lsp.tools.mcp.renaming import Renaming, with_note

MAX_PARTS = 5_000  # references can multiply without end

# Keywords whose value is one schema, a list of schemas, or a table of them.
_ONE = ("items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames")
_LISTS = ("allOf", "anyOf", "oneOf", "prefixItems")
_TABLES = ("properties", "patternProperties")
_DROPPED = ("$ref", "$defs", "definitions", "$schema", "$id")
_ANCHORED = re.compile(r"\^.*(?<!\\)\$", re.DOTALL)


def portable(schema: Json) -> tuple[Json, dict[str, str]]:
    """Return the rewritten schema, and the server's name for each property that it renames.

    Raises ValueError, with the reason, if the schema cannot be made acceptable.
    """
    parts = count()
    renaming = Renaming()

    def inlined(node: Any, within: tuple[str, ...]) -> Any:
        """Rewrite a node and those below it. `within` holds the references being followed."""
        if next(parts) > MAX_PARTS:
            raise ValueError("its schema is too large")
        if node is True:  # Ollama can read a schema only as an object
            return {}
        if not isinstance(node, dict):
            return node
        flat = _modernised(_tidied(node))
        for key, value in flat.items():
            if key == "additionalProperties" and isinstance(value, bool):
                continue  # the usual form, which every API takes
            if key in _ONE:
                flat[key] = inlined(value, within)
            elif key in _LISTS and isinstance(value, list):
                flat[key] = [inlined(each, within) for each in value if each is not False]
            elif key in _TABLES and isinstance(value, dict):
                flat[key] = {
                    name: inlined(each, within) for name, each in value.items() if each is not False
                }
        renaming.apply(flat)
        flat = _without_open_pattern(flat)
        reference = node.get("$ref")
        if isinstance(reference, str) and reference not in within:  # a cycle becomes "anything"
            flat = inlined(_at(schema, reference), (*within, reference)) | flat
        if flat.get("type") == "array":
            flat.setdefault("items", {})
        return flat

    try:
        flat = inlined(schema, ("#",))
        # Without formats: a `pattern` is in JavaScript's dialect, which Python may not compile.
        Draft202012Validator.check_schema(flat, format_checker=FormatChecker(()))
        json.dumps(flat, allow_nan=False)
    except SchemaError as error:
        raise ValueError(f"its schema is not valid: {error.message}") from None
    except RecursionError:
        raise ValueError("its schema is too deep") from None
    return _as_one_object(flat), renaming.originals


def _without_open_pattern(node: Json) -> Json:
    """Move a pattern that lacks `^` or `$` into the description, as llama.cpp refuses it."""
    pattern = node.get("pattern")
    if not isinstance(pattern, str) or _ANCHORED.fullmatch(pattern):
        return node
    rest = {key: value for key, value in node.items() if key != "pattern"}
    return dict(with_note(rest, f"Must hold a match for /{pattern}/."))


def _tidied(node: Json) -> Json:
    """Copy a node without the slips of serialisers, such as `null` for a field that is unset."""
    tidy = {
        key: value
        for key, value in node.items()
        if key not in _DROPPED and (value is not None or key in ("const", "default"))
    }
    if tidy.get("properties") == []:  # PHP and Lua write an empty table so
        tidy["properties"] = {}
    if isinstance(names := tidy.get("required"), list):
        tidy["required"] = [name for index, name in enumerate(names) if name not in names[:index]]
    return tidy


def _modernised(node: Json) -> Json:
    """Replace the spellings of older drafts that the current draft refuses."""
    if isinstance(node.get("items"), list):
        node["prefixItems"] = node["items"]
        node["items"] = {}
    for key in ("required", "exclusiveMinimum", "exclusiveMaximum"):
        if isinstance(node.get(key), bool):
            del node[key]
    return node


def _at(root: Any, reference: str) -> Json:
    """Look a reference up in the schema. One that is not there allows anything, unfetched."""
    for step in unquote(reference).removeprefix("#/").split("/"):
        if isinstance(root, list):
            root = {str(index): each for index, each in enumerate(root)}
        name = step.replace("~1", "/").replace("~0", "~")
        root = root.get(name) if isinstance(root, dict) else None
    return root if isinstance(root, dict) else {}


def _as_one_object(schema: Json) -> Json:
    """Merge alternatives at the top into one looser object. The server still checks the call."""
    flat = {key: value for key, value in schema.items() if key not in (*_LISTS, "not", "enum")}
    properties = dict(schema.get("properties", {}))
    required = list(schema.get("required", ()))
    for key in ("allOf", "anyOf", "oneOf"):
        options = [_as_one_object(each) for each in schema.get(key, ()) if isinstance(each, dict)]
        for name in dict.fromkeys(name for each in options for name in each["properties"]):
            forms = [each["properties"][name] for each in options if name in each["properties"]]
            forms = [form for index, form in enumerate(forms) if form not in forms[:index]]
            properties.setdefault(name, {"anyOf": forms} if len(forms) > 1 else forms[0])
        lists = [each.get("required", ()) for each in options]
        for name in chain.from_iterable(lists):
            if key == "allOf" or all(name in each for each in lists):
                required.append(name)
    flat |= {"type": "object", "properties": properties}
    return flat | {"required": list(dict.fromkeys(required))} if required else flat
