"""Stand-in names for the properties that model APIs refuse, such as `$top` or `filter[name]`."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

from nub_lsp.core.record import Json

MAX_LENGTH = 64

_REFUSED_CHARACTERS = re.compile(r"[^A-Za-z0-9_.-]+")


class Renaming:
    """Renames the properties of one tool's schema, and remembers the server's name for each."""

    def __init__(self) -> None:
        self.originals: dict[str, str] = {}

    def apply(self, node: Json) -> None:
        """Rename within one level of a schema."""
        if isinstance(properties := node.get("properties"), dict):
            node["properties"] = {}
            for name, schema in properties.items():
                stand_in = self._stand_in(name)
                if stand_in != name:
                    schema = with_note(schema, f"Stands for {name}.")
                node["properties"][stand_in] = schema
        if isinstance(node.get("required"), list):
            node["required"] = [self._stand_in(name) for name in node["required"]]

    def _stand_in(self, name: Any) -> Any:
        if not isinstance(name, str):  # the schema's check reports it
            return name
        if 0 < len(name) <= MAX_LENGTH and not _REFUSED_CHARACTERS.search(name):
            return name
        # The digest sets it apart from other properties, and from keys in free-form data.
        digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:6]
        readable = _REFUSED_CHARACTERS.sub("_", name).strip("_")
        stand_in = f"{readable[: MAX_LENGTH - len(digest) - 1]}_{digest}"
        self.originals[stand_in] = name
        return stand_in


def restored(value: Any, originals: Mapping[str, str]) -> Any:
    """Give a call's arguments the names that the server knows, at any depth."""
    if isinstance(value, dict):
        return {originals.get(key, key): restored(item, originals) for key, item in value.items()}
    if isinstance(value, list):
        return [restored(item, originals) for item in value]
    return value


def with_note(schema: Any, note: str) -> Any:
    """Add a sentence to a schema's description, for what the schema itself can no longer say."""
    if not isinstance(schema, dict):
        return schema
    description = f"{schema.get('description') or ''} {note}"
    return schema | {"description": description.strip()}
