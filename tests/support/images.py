import base64
import io
import re

from PIL import Image


def images_sent(project):
    """Those in the last request to the model."""
    found = re.findall(rb"data:image/\w+;base64,([\w+/=]+)", project.endpoint.bodies[-1])
    return [Image.open(io.BytesIO(base64.b64decode(data))) for data in found]
