"""What every API needs to know to write a request."""

import re
from typing import NamedTuple

from nub_lsp.config.endpoint import Caps
from nub_lsp.core.messages import Image, ToolSpec
from nub_lsp.core.record import Json
from nub_lsp.model.presets import Preset
from nub_lsp.model.refused_features import RefusedFeatures

_GUESSED_CAP = 16_384
_USUAL_CAP = 32_000


class ServedLimits(NamedTuple):
    """What the server says of a model. A field is None where it says nothing."""

    window: int | None = None
    max_output: int | None = None
    images: bool | None = None
    tools: bool | None = None
    thinks: bool | None = None
    adaptive: bool | None = None  # Anthropic's newer way to think
    may_change: bool = False  # the user can load the model anew, with another window


class Target(NamedTuple):
    """The model that a request is written for, with all that is known of it."""

    model: str
    preset: Preset
    caps: Caps
    effort: str | None
    served: ServedLimits
    refused: RefusedFeatures
    marks_cache: bool = True

    def output_cap(self, *, required: bool = False) -> int | None:
        """Return the most tokens to ask for, or None to leave that to the server."""
        wanted = self.caps.max_output
        if not wanted and (required or self.refused.needs_cap):
            wanted = min(self.served.max_output or _GUESSED_CAP, _USUAL_CAP)
        limits = (wanted, self.refused.max_output, self.refused.affordable_output)
        return min(filter(None, limits), default=None)

    @property
    def is_claude(self) -> bool:
        return self.is_called(r"claude|\b(sonnet|opus|haiku)\b")

    @property
    def is_trained_on_patches(self) -> bool:
        return self.is_called(r"gpt-[5-9]|codex")

    @property
    def is_mistral(self) -> bool:
        """Tell whether Mistral's rules apply. They are in its models' templates, on any server."""
        return self.preset.name == "mistral" or self.is_called(
            "(mi[sx]|devs|codes|magis|minis)tral"
        )

    def is_called(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.model, re.IGNORECASE))


def present(**fields: object) -> Json:
    """Return the fields that have a value, since providers refuse nulls and empty lists."""
    return {name: value for name, value in fields.items() if value or value is False}


def function(tool: ToolSpec) -> Json:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.data}"
