"""Converts an image to a format and a size that every model API accepts."""

import base64
import io
import re
import warnings
from math import ceil
from typing import TYPE_CHECKING

from nub_lsp.core.errors import ToolError
from nub_lsp.core.messages import Image

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

MAX_SIDE = 2_000  # the lowest limit among the providers
MAX_BYTES = 3 * 2**20  # under 5 MB once it is base64
MAX_PIXELS = 80_000_000
PASSED_ON = {"PNG": "image/png", "JPEG": "image/jpeg"}
FORMATS = (*PASSED_ON, "GIF", "WEBP", "BMP", "TIFF", "PPM")

_STRIP_ROWS = 64
_SIGNATURE = (
    rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP|BM.{4}\0\0\0\0|II\*\0|MM\0\*"
    rb"|P[1-6]\s+(#[^\n]*\n\s*)*\d+\s+\d+\s"
)


def is_image(data: bytes) -> bool:
    """Tell whether the bytes start like an image. Names say little: a screenshot may have any."""
    return re.match(_SIGNATURE, data[:1024], re.DOTALL) is not None


def prepare_image(data: bytes) -> Image:
    return prepare_and_describe(data)[0]


def prepare_and_describe(data: bytes) -> tuple[Image, str]:
    """Return the image as it is to be sent, and a few words on its format and size."""
    from PIL import Image as Pillow
    from PIL import ImageOps

    try:
        with warnings.catch_warnings(action="ignore"):
            original = Pillow.open(io.BytesIO(data), formats=FORMATS)
        size = f"{original.width}×{original.height}"
        if original.width * original.height > MAX_PIXELS:
            raise ToolError(f"the image is {size}, which is over {MAX_PIXELS:,} pixels; crop it")
        original.load()
        ImageOps.exif_transpose(original, in_place=True)
    except (OSError, ValueError, SyntaxError, Pillow.DecompressionBombError):
        raise ToolError("the image is damaged, too large or in an unknown format") from None

    description = f"{original.format} image, {size}"
    media_type = PASSED_ON.get(original.format or "")
    if media_type and max(original.size) <= MAX_SIDE and len(data) <= MAX_BYTES:
        return _encoded(media_type, data), description
    picture = _reduced(original)
    if max(original.size) > MAX_SIDE:
        picture.thumbnail((MAX_SIDE, MAX_SIDE))
        description += f", scaled to {picture.width}×{picture.height}"
    return _compressed(picture), description


def _compressed(picture: "Picture") -> Image:
    """Save as PNG, which keeps text sharp, or as JPEG if that is too large."""
    png = io.BytesIO()
    picture.save(png, "PNG", compress_level=3)
    if png.tell() <= MAX_BYTES:
        return _encoded("image/png", png.getvalue())
    jpeg = io.BytesIO()
    picture.convert("RGB").save(jpeg, "JPEG", quality=80)
    return _encoded("image/jpeg", jpeg.getvalue())


def _reduced(original: "Picture") -> "Picture":
    """Convert to RGB or RGBA and shrink by a whole factor, in strips to spare the memory."""
    from PIL import Image as Pillow

    mode = "RGBA" if original.has_transparency_data else "RGB"
    factor = max(max(original.size) // MAX_SIDE, 1)
    reduced = Pillow.new(mode, (ceil(original.width / factor), ceil(original.height / factor)))
    rows = _STRIP_ROWS * factor
    for top in range(0, original.height, rows):
        strip = original.crop((0, top, original.width, min(top + rows, original.height)))
        if strip.mode.startswith("I"):  # 16 bits a sample, which `convert` would clip to white
            strip = strip.convert("I").point(lambda value: value / 256)
        reduced.paste(strip.convert(mode).reduce(factor), (0, top // factor))
    return reduced


def _encoded(media_type: str, data: bytes) -> Image:
    return Image(media_type=media_type, data=base64.b64encode(data).decode())
