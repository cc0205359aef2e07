"""The `[[endpoint]]` table."""

from typing import Literal

from pydantic import PositiveInt

from nub_lsp.config.section import Section


class Caps(Section):
    max_context: PositiveInt | None = None
    max_output: PositiveInt | None = None
    images: bool | None = None
    usage_in_stream: bool | None = None


class Endpoint(Section):
    name: str
    base_url: str
    api_key: str | None = None
    api: Literal["chat"] | None = None
    caps: Caps = Caps.model_construct()
