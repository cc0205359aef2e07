"""The JSON Schema of a tool's arguments, with only the keywords that every model server accepts."""

from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from nub_lsp.core.record import Json

_PLAIN_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}


def schema_of(arguments: type[BaseModel]) -> Json:
    """Describe a model's fields. pydantic's own schema has references and unions, and is slow."""
    fields = arguments.model_fields
    schema: Json = {"type": "object"}
    if required := [name for name, field in fields.items() if field.is_required()]:
        schema["required"] = required
    schema["properties"] = {
        name: _schema_for(field.annotation, field.description) for name, field in fields.items()
    }
    return schema


def _schema_for(annotation: Any, description: str | None = None) -> Json:
    origin, parts = get_origin(annotation), get_args(annotation)
    described = {"description": description} if description else {}
    if origin in (Annotated, Union, UnionType):  # `X | None` is an X that the model can leave out
        return _schema_for(parts[0], description)
    if origin is Literal:
        return {"type": _PLAIN_TYPES[type(parts[0])], **described, "enum": list(parts)}
    if origin in (tuple, list):
        return {"type": "array", **described, "items": _schema_for(parts[0])}
    if annotation in _PLAIN_TYPES:
        return {"type": _PLAIN_TYPES[annotation], **described}
    if origin is None and issubclass(annotation, BaseModel):
        return schema_of(annotation) | described
    raise TypeError(f"a tool's argument cannot be of type {annotation}")
