"""The base of everything that is stored or sent as JSON."""

import sys
from types import SimpleNamespace
from typing import Annotated, Any

from pydantic import VERSION, AfterValidator, BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

Json = dict[str, Any]

# pydantic would search every installed package for plugins, which is slow, and show them each
# message. The module is private, so only the releases whose use of it is known go without.
if int(VERSION.split(".")[1]) <= 14:
    _NO_PLUGINS: Any = SimpleNamespace(get_plugins=tuple)
    sys.modules.setdefault("pydantic.plugin._loader", _NO_PLUGINS)


def encodable(text: str) -> str:
    """Replace lone surrogates, which UTF-8 cannot hold and providers refuse for good."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


Text = Annotated[str, AfterValidator(encodable)]


class Record(BaseModel):
    """Immutable; snake_case in Python and camelCase in JSON."""

    model_config = ConfigDict(
        frozen=True,
        defer_build=True,  # a run pays only for the records it uses
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
    )
