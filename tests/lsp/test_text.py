import random
import re

import pytest

from nub_lsp.lsp.buffers.apply import plan
from nub_lsp.lsp.buffers.text import Text
from nub_lsp.lsp.rpc.params import Range

PIECES = ["a", "bc", " ", "\n", "\r\n", "\r", "\f", "\u2028", "\x85", "é", "😀"]
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def places(text):
    return [
        n for n in range(len(text) + 1) if not (text[:n].endswith("\r") and text[n:][:1] == "\n")
    ]


def position(before, encoding):
    lines = re.split("\r\n|\r|\n", before)
    codec, size = CODECS[encoding]
    return {"line": len(lines) - 1, "character": len(lines[-1].encode(codec)) // size}


@pytest.mark.parametrize("encoding", CODECS)
def test_the_copy_of_a_buffer_stays_true(encoding):
    chance, truth = random.Random(1), ""
    text = Text(truth, encoding)
    for _ in range(2000):
        start, end = sorted(chance.choices(places(truth), k=2))
        new = "".join(chance.choices(PIECES, k=chance.randrange(8)))
        text.replace(
            Range(start=position(truth[:start], encoding), end=position(truth[:end], encoding)), new
        )
        truth = truth[:start] + new + truth[end:]
        assert str(text) == truth


@pytest.mark.parametrize("encoding", CODECS)
def test_planned_edits_give_the_wanted_text(encoding):
    chance = random.Random(2)
    for _ in range(2000):
        old, wanted = ("".join(chance.choices(PIECES, k=chance.randrange(12))) for _ in "ab")
        offsets = {tuple(position(old[:n], encoding).values()): n for n in places(old)}
        text = old
        for span, new in reversed(plan(Text(old, encoding), wanted)):
            start, end = (offsets[at.line, at.character] for at in (span.start, span.end))
            text = text[:start] + new + text[end:]
        assert (old, text) == (old, wanted)
