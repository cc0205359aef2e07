"""Turns what a server sends back into text and images of bounded size."""

import base64
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mcp import types

from nub_lsp.core.errors import ToolError
from nub_lsp.core.messages import Image
from nub_lsp.core.record import encodable
from nub_lsp.tools.base import Outcome
from nub_lsp.workspace.images import is_image, prepare_image
from nub_lsp.workspace.shell.output import Output

MAX_IMAGES = 8

Part = types.ContentBlock | types.TextResourceContents | types.BlobResourceContents | str


def parts_of(result: types.CallToolResult) -> list[Part]:
    """Return a result's blocks, with its structured content unless their text repeats it."""
    data = result.structured_content
    texts = [block.text for block in result.content if isinstance(block, types.TextContent)]
    if data is None or _is_repeated(data, texts):
        return list(result.content)
    return [*result.content, json.dumps(data, ensure_ascii=False)]


def _is_repeated(data: object, texts: list[str]) -> bool:
    values = [_json_in(text) for text in texts]
    if data in texts or data in values:
        return True
    if texts and data in (texts, values):  # a list, sent as one block for each item
        return True
    # The MCP library wraps any value but an object like this.
    if isinstance(data, dict) and list(data) == ["result"]:
        return _is_repeated(data["result"], texts)
    return False


def _json_in(text: str) -> object:
    """Parse the text, or the object in it, as after a heading. Other text stays as it is."""
    braced = text[text.find("{") : text.rfind("}") + 1]
    for candidate in (text, braced):
        with suppress(ValueError, RecursionError):
            return json.loads(candidate)
    return text


def outcome_of(parts: Iterable[Part], overflow: Path, *, is_error: bool = False) -> Outcome:
    """Join the parts into one result. If its text is long, the whole is kept in `overflow`."""
    images: list[Image] = []
    text = "\n".join(_as_text(part, images) for part in parts)
    output = Output(overflow)
    output.add(encodable(text).encode())
    output.close()
    return Outcome(output.text() or "[no content]", is_error, images=tuple(images))


def _as_text(part: Part, images: list[Image]) -> str:
    """Return a part's text. An image is added to `images`, and a label stands for it."""
    match part:
        case str():
            return part
        case types.TextContent() | types.TextResourceContents():
            return part.text
        case types.EmbeddedResource():
            return f"[{part.resource.uri}]\n{_as_text(part.resource, images)}"
        case types.ResourceLink():
            return f"[link to {part.uri}: {part.description or part.name}]"
    kind = part.mime_type or "binary data"
    try:
        data = base64.b64decode(
            part.blob if isinstance(part, types.BlobResourceContents) else part.data
        )
        if kind.startswith("text/"):
            return data.decode(errors="replace")
        if not (kind.startswith("image/") or is_image(data)):
            raise ToolError("only text and images reach the model")
        if len(images) == MAX_IMAGES:
            raise ToolError(f"at most {MAX_IMAGES} images are passed on")
        images.append(prepare_image(data))
    except (ToolError, ValueError) as error:
        return f"[{kind} left out: {error}]"
    return f"[image {len(images)}]"
