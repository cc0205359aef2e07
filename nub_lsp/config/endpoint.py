"""The `[[endpoint]]` table."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    JsonValue,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from nub_lsp.config.section import Section

ApiName = Literal["chat", "responses", "anthropic", "ollama"]

_REQUEST_PATH = re.compile(r"/(chat/completions|responses|messages|api/chat)$")


def clean_url(url: str) -> str:
    """Return a base URL without a last slash or a request's path, such as `/chat/completions`."""
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must start with http:// or https://, as in http://localhost:8080/v1")
    return parts._replace(path=_REQUEST_PATH.sub("", parts.path.rstrip("/"))).geturl()


class Caps(Section):
    """What the user says of a model's capabilities, where the server does not tell or is wrong."""

    max_context: PositiveInt | None = None
    max_output: PositiveInt | None = None
    images: bool | None = None
    usage_in_stream: bool | None = None
    patch: bool | None = None


class Endpoint(Section):
    model_config = ConfigDict(hide_input_in_errors=True)  # the input may hold a key

    name: str
    base_url: Annotated[str, AfterValidator(clean_url)] | None = None  # else the preset's
    api_key: str | None = Field(default=None, repr=False)  # `env:NAME`, or the key itself
    api_key_command: str | None = Field(default=None, repr=False)  # prints the key
    api: ApiName | None = None
    preset: str | None = None  # where neither the name nor the host tells
    caps: Caps = Caps.model_construct()
    headers: dict[str, str] = Field(default={}, repr=False)  # values as for `api_key`
    body: dict[str, JsonValue] = Field(default={})  # merged into each request
    omit: tuple[str, ...] = ()  # fields taken out of each request
    proxy: str | None = Field(default=None, repr=False)
    ca_file: str | None = None
    timeout: PositiveFloat = 300  # seconds of silence after which a stream has stalled
    retries: NonNegativeInt = 5

    @field_validator("name")
    @classmethod
    def _usable_as_prefix(cls, name: str) -> str:
        if not name or "/" in name:
            raise ValueError("must be a word without a slash, as models are named ENDPOINT/MODEL")
        return name

    @model_validator(mode="after")
    def _has_one_key(self) -> Self:
        if self.api_key and self.api_key_command:
            raise ValueError("has both api_key and api_key_command; keep one")
        return self
