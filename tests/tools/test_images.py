import base64
import io
import os

import pytest
from PIL import Image

from nub_lsp.agent.api import Submission
from nub_lsp.core import messages
from tests.support.endpoint import Failure, call
from tests.support.images import images_sent

ORANGE = (255, 128, 0)


def picture(kind, size=(8, 4), mode="RGB", colour=ORANGE):
    Image.new(mode, size, colour).save(output := io.BytesIO(), kind)
    return output.getvalue()


@pytest.mark.parametrize("kind", ["PNG", "PPM", "BMP", "TIFF", "GIF"])
async def test_any_format_arrives_as_png(nub, project, kind):
    project.write("shot", picture(kind))
    assert (await nub.tool("read", path="shot")).text == f"[{kind} image, 8×4]"
    (sent,) = images_sent(project)
    assert (sent.format, sent.convert("RGB").getpixel((7, 3))) == ("PNG", ORANGE)


async def test_large_and_deep_ones_are_brought_down(nub, project):
    project.write("tall", picture("PNG", (100, 2500)))
    project.write("deep", picture("TIFF", mode="I;16", colour=0x8000))
    project.write("noise", b"P6 1900 1900 255\n" + os.urandom(1900 * 1900 * 3))
    await nub.ask("@tall @deep @noise", "ok")
    tall, deep, noise = images_sent(project)
    assert (tall.size, deep.getpixel((0, 0)), noise.format) == ((80, 2000), (128, 128, 128), "JPEG")


async def test_a_pasted_image_is_converted_and_a_broken_one_is_a_warning(nub, project, endpoint):
    pasted = [base64.b64encode(picture("BMP")).decode(), "not base64!"]
    endpoint.script("ok")
    images = tuple(messages.Image(media_type="image/bmp", data=data) for data in pasted)
    nub.session.submit(Submission("look", images))
    assert (await nub.ended()).reason == "done"
    assert [each.format for each in images_sent(project)] == ["PNG"]
    assert "an image was not attached" in nub.notices


@pytest.mark.parametrize(
    ("data", "complaint"),
    [(picture("PNG")[:50], "damaged"), (b"P6 10000 10000 255\n\0", "crop it")],
)
async def test_a_bad_one_is_refused(nub, project, data, complaint):
    project.write("shot", data)
    assert complaint in (await nub.tool("read", path="shot")).text


async def test_a_model_without_vision_gets_a_note(nub, project):
    project.configure(caps="images = false")
    project.write("shot", picture("PNG"))
    await nub.tool("read", path="shot")
    assert images_sent(project) == []


async def test_a_refusal_of_21_images_does_not_block_the_session(nub, project):
    for number in range(21):
        project.write(f"{number}.png", picture("PNG", (10, 2500 if number == 0 else 10)))
    refusal = Failure(400, {"error": {"message": "image dimensions exceed max allowed size"}})
    reads = [call("read", path=f"{number}.png") for number in range(21)]
    assert await nub.ask("look", reads, refusal, "ok") == "ok"
    assert await nub.ask("and now", "fine") == "fine"
    assert images_sent(project) == []
