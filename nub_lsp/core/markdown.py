"""Sets someone else's Markdown into a document of ours."""

import re

from nub_lsp.core.display import fenced

# What can reach beyond its own paragraph, or do more than style: HTML, fences, headings, images
# and link targets. Looking no closer means that no disagreement with a renderer can matter.
_STRUCTURE = re.compile(r"<[A-Za-z/!?]|```|~~~|\]\(|\]:|!\[|^\s*(#|[=-]+\s*$)", re.MULTILINE)


def inert(text: str) -> str:
    """Plain prose as it is; anything else in a block, to the letter."""
    return fenced(text, "markdown") if _STRUCTURE.search(text) else text.strip("\n")
