"""The JSON Schema of a tool's arguments, derived from pydantic's."""

from pydantic import BaseModel

from nub_lsp.core.record import Json


def schema_of(arguments: type[BaseModel]) -> Json:
    """Return the schema with only the keywords that every model server accepts."""
    schema = arguments.model_json_schema()
    schema.pop("description", None)  # the tool has it already
    return _stripped(schema, schema.get("$defs", {}))


def _stripped(schema: Json, definitions: Json) -> Json:
    if reference := schema.get("$ref"):
        definition = definitions[reference.rpartition("/")[2]]
        schema = {**definition, "description": schema.get("description")}
    if choices := schema.get("anyOf"):  # an optional argument, which the model can leave out
        chosen = next(choice for choice in choices if choice.get("type") != "null")
        return _stripped({**chosen, "description": schema.get("description")}, definitions)
    keywords = ("type", "description", "enum", "required")
    stripped = {keyword: schema[keyword] for keyword in keywords if schema.get(keyword)}
    if "items" in schema:
        stripped["items"] = _stripped(schema["items"], definitions)
    if "properties" in schema:
        properties = schema["properties"].items()
        stripped["properties"] = {name: _stripped(each, definitions) for name, each in properties}
    return stripped
