"""Turns the blocks of a client's prompt into a submission."""

import re
from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

from nub_lsp.acp.params import Block, Resource
from nub_lsp.agent.api import Excerpt, Submission
from nub_lsp.core.errors import UsageError
from nub_lsp.core.messages import Image
from nub_lsp.platform.paths import path_of_uri

WORDLESS = "Look at what is attached."
_LINES = re.compile(r"L(\d{1,9})(?:[:-]L?(\d{1,9}))?")  # the fragment of a selection's URI


def submission_of(blocks: Sequence[Block]) -> Submission:
    words: list[str] = []
    attachments: list[Excerpt | Image | str] = []
    follows_text = False
    for block in blocks:
        match block:
            case Block(type="text"):
                words.append(f"\n{block.text}" if follows_text else block.text)
            case Block(type="image"):
                attachments.append(Image(media_type=block.mime_type or "", data=block.data))
            case Block(type="resource_link", uri=str(uri)):
                excerpt = _excerpt_at(uri)
                words.append(_mention(excerpt.path.name if excerpt else uri, words))
                if excerpt:
                    attachments.append(excerpt)
            case Block(type="resource", resource=Resource() as resource):
                excerpt = _excerpt_at(resource.uri)
                words.append(_mention(excerpt.path.name if excerpt else resource.uri, words))
                attachments.append(_embedded(resource, excerpt))
            case _:
                raise UsageError(f"nub takes text, images and files, but no {block.type} block")
        follows_text = block.type == "text"
    text = "".join(words)
    return Submission(WORDLESS if attachments and not text.strip() else text, tuple(attachments))


def _mention(name: str, before: Sequence[str]) -> str:
    """Name an attachment where it stood in the sentence."""
    needs_space = before and not before[-1][-1:].isspace()
    return f" {name}" if needs_space else name


def _embedded(resource: Resource, excerpt: Excerpt | None) -> Excerpt | Image | str:
    """A file that exists is attached by its path, so that `deny_paths` holds for it too."""
    if excerpt and excerpt.path.is_file():
        return excerpt._replace(text=resource.text) if excerpt.lines else excerpt
    if resource.text is not None:
        return f"{resource.uri}\n{resource.text}"
    if resource.blob and resource.mime_type and resource.mime_type.startswith("image/"):
        return Image(media_type=resource.mime_type, data=resource.blob)
    raise UsageError(f"{resource.uri} is neither text nor an image, so it cannot be attached")


def _excerpt_at(uri: str) -> Excerpt | None:
    """Return the local file that a URI names, with its lines, or None for any other URI."""
    try:
        parts = urlsplit(uri)
    except ValueError:
        return None
    path = path_of_uri(parts.netloc, unquote(parts.path, errors="surrogateescape"))
    if parts.scheme != "file" or not path or "\0" in str(path):
        return None
    if lines := _LINES.fullmatch(parts.fragment):
        first = max(int(lines[1]), 1)
        return Excerpt(path, (first, max(int(lines[2] or first), first)))
    return Excerpt(path)
