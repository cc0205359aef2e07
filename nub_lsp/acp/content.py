"""Turns the blocks of a client's prompt into a submission."""

import re
from collections.abc import Sequence

from nub_lsp.acp.params import Block, Resource
from nub_lsp.agent.api import Excerpt, Submission, text_to_go_with
from nub_lsp.core.errors import UsageError
from nub_lsp.core.messages import Image
from nub_lsp.workspace.uris import written_path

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
    return Submission(text_to_go_with(attachments, "".join(words)), tuple(attachments))


def _mention(name: str, before: Sequence[str]) -> str:
    """Name an attachment where it stood in the sentence."""
    needs_space = before and not before[-1][-1:].isspace()
    return f" {name}" if needs_space else name


def _embedded(resource: Resource, excerpt: Excerpt | None) -> Excerpt | Image | str:
    """Return a resource as an attachment. A file goes by its path, so that `deny_paths` holds."""
    if excerpt and excerpt.path.is_file():
        return excerpt._replace(text=resource.text) if excerpt.lines else excerpt
    if resource.text is not None:
        return f"{resource.uri}\n{resource.text}"
    if resource.blob and resource.mime_type and resource.mime_type.startswith("image/"):
        return Image(media_type=resource.mime_type, data=resource.blob)
    raise UsageError(f"{resource.uri} is neither text nor an image, so it cannot be attached")


def _excerpt_at(uri: str) -> Excerpt | None:
    """Return the local file that a URI names, with its lines, or None for any other URI."""
    if not (path := written_path(uri)):
        return None
    if lines := _LINES.fullmatch(uri.partition("#")[2]):
        first = max(int(lines[1]), 1)
        return Excerpt(path, (first, max(int(lines[2] or first), first)))
    return Excerpt(path)
