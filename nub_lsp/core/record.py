"""The base of everything that is stored or sent as JSON."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

Json = dict[str, Any]


def encodable(text: str) -> str:
    """Replace lone surrogates, which UTF-8 cannot hold and providers refuse for good."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


Text = Annotated[str, AfterValidator(encodable)]


class Record(BaseModel):
    """An immutable value, whose fields are snake_case in Python and camelCase in JSON."""

    model_config = ConfigDict(
        frozen=True,
        defer_build=True,  # a run pays only for the records it uses
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
    )
