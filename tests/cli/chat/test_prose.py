import re

import pytest

from nub_lsp.cli.chat.paint import rows
from nub_lsp.cli.chat.prose import MarkdownStream, Prose

DOCUMENTS = {
    "blocks": "Title\n===\n\ntext\nmore\n\n> quote\n\n| a | b |\n|-|-|\n| 1 | 2 |\n\n## End\n",
    "rule": "above\n\n---\n\nbelow\n\n---\n\n- item",
    "loose list": "intro\n\n1. one\n\n2. two\n\n   ```\n   a\n\n   b\n   ```\n\n3. three\n\nafter",
    "long list": "".join(f"- item {n}\n  - inner\n" for n in range(30)),
    "long code": "````md\n" + "```\n\n# no heading\n\n\n" * 12 + "````\n\nafter",
    "CRLF": "one\r\n\r\n```\r\n" + "code\r\n" * 30 + "```\r\nend",
}


def shown(parts):
    found = [row for prose, gap in parts for row in [""] * gap + rows(prose, 40)]
    return re.sub("\x1b.*?m", "", "\n".join(found))


@pytest.mark.parametrize("size", [1, 7, 10_000])
@pytest.mark.parametrize("name", DOCUMENTS)
def test_how_the_text_arrives_makes_no_difference(name, size):
    text, stream = DOCUMENTS[name], MarkdownStream()
    early = [part for at in range(0, len(text), size) for part in stream.feed(text[at : at + size])]
    assert early
    assert shown(early + stream.finish()) == shown([(Prose(text), True)])


@pytest.mark.parametrize(
    "text",
    [
        "<div>\nkept\n</div>",
        "<!-- kept -->",
        "[1]: kept",
        "![a](kept)",
        "[a](b 'kept')",
        "| type | use |\n|-|-|\n| `a | b` | kept |",
        "| a " * 19 + "| kept |\n" + "|-" * 20 + "|",
        "".join(f"{'  ' * depth}- a\n" for depth in range(14)) + "  " * 14 + "- kept",
        "> " * 25 + "kept",
    ],
)
def test_nothing_is_hidden(text):
    assert "kept" in shown([(Prose(text), False)])


@pytest.mark.parametrize(
    "text", ["1. **a**\n1. b", "- **a**\n  ~~~ lua x\n  b\n  ~~~", "**a** &amp; [b](c)", "**\x1b**"]
)
def test_what_loses_only_its_markup_is_rendered(text):
    assert "**" not in shown([(Prose(text), False)])
