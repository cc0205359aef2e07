"""The protocol as JSON Schema, from which clients' types and the reference are generated."""

import json
import typing

from pydantic.json_schema import JsonSchemaMode, models_json_schema

from nub_lsp.core.events import Event
from nub_lsp.core.record import Json, Record
from nub_lsp.lsp.ext.protocol import METHODS

EVENTS: tuple[type[Record], ...] = typing.get_args(Event)


def schema() -> Json:
    """Return the whole protocol. Its `methods` and `events` refer to the shapes in `$defs`."""
    mode: JsonSchemaMode = "validation"
    used = [*(shape for each in METHODS.values() for shape in (each.params, each.result)), *EVENTS]
    references, document = models_json_schema([(shape, mode) for shape in dict.fromkeys(used)])
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "methods": {
            f"nub/{name}": {
                "receiver": method.receiver,
                "description": method.summary,
                "params": references[method.params, mode],
                "result": references[method.result, mode],
            }
            for name, method in METHODS.items()
        },
        "events": [references[event, mode] for event in EVENTS],
        **document,
    }


if __name__ == "__main__":
    print(json.dumps(schema(), indent=2))
