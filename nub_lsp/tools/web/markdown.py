"""Turns a downloaded page into text for the model."""

import codecs
import contextlib
import re

from nub_lsp.core.errors import ToolError
from nub_lsp.core.record import encodable
from nub_lsp.core.textfile import as_text
from nub_lsp.tools.web.download import Page

MAX_DEPTH = 128  # of elements; the converter's memory grows with the square of this
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_HTML_START = re.compile(r"\s*<(!doctype html|html)", re.IGNORECASE)
_META_CHARSET = re.compile(rb"<meta[^>]{0,200}charset=[\"']?([\w-]+)", re.IGNORECASE)
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def text_of(page: Page, url: str) -> str:
    """Return HTML as Markdown with whole links, and any other text as it is."""
    text = _decoded(page)
    if "\0" in text:
        raise ToolError("the page is binary; fetch reads only text")
    is_html = page.media_type in _HTML_TYPES or (not page.media_type and _HTML_START.match(text))
    return _as_markdown(text, url) if is_html else text


def _decoded(page: Page) -> str:
    declared = _META_CHARSET.search(page.body[:4096])
    charset = page.charset or (declared[1].decode() if declared else None)
    if charset and not page.body.startswith(_BYTE_ORDER_MARKS):
        with contextlib.suppress(LookupError, ValueError):  # the page is wrong about itself
            if codecs.lookup(charset).name == "iso8859-1":
                return page.body.decode("cp1252", "replace")  # which that name means on the web
            return encodable(page.body.decode(charset))
    return as_text(page.body)


def _as_markdown(html: str, url: str) -> str:
    from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

    options = ConversionOptions(
        base_url=url,
        max_depth=MAX_DEPTH,
        extract_metadata=False,
        compact_tables=True,
        inline_data_media="alt_text_only",
        preprocessing=PreprocessingOptions(remove_forms=False),  # some sites are one large form
    )
    return (convert(html, options).content or "").strip()
