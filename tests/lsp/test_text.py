import random
import re

import pytest

from nub_lsp.lsp.buffers.apply import plan
from nub_lsp.lsp.buffers.content import content_of, reads_alike
from nub_lsp.lsp.buffers.text import Text
from nub_lsp.lsp.rpc.params import Range
from nub_lsp.workspace.text.encoding import Decoded

PIECES = ["a", "bc", " ", "\n", "\r\n", "\r", "\f", "\u2028", "\x85", "é", "😀"]
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


@pytest.fixture(autouse=True, params=[1, 3, 8192])
def piece_size(request, monkeypatch):
    monkeypatch.setattr("nub_lsp.lsp.buffers.text.PIECE", request.param)


def places(text):
    return [
        n for n in range(len(text) + 1) if not (text[:n].endswith("\r") and text[n:][:1] == "\n")
    ]


def position(before, encoding):
    lines = re.split("\r\n|\r|\n", before)
    codec, size = CODECS[encoding]
    return {"line": len(lines) - 1, "character": len(lines[-1].encode(codec)) // size}


def some_text(chance):
    return "".join(chance.choices(PIECES, k=chance.randrange(8)))


@pytest.mark.parametrize("encoding", CODECS)
def test_the_copy_of_a_buffer_stays_true(encoding):
    chance, truth = random.Random(1), ""
    text = Text.of(truth, encoding)
    for _ in range(400):
        start, end = sorted(chance.choices(places(truth), k=2))
        span = Range(start=position(truth[:start], encoding), end=position(truth[:end], encoding))
        assert text.ranges([(start, end)]) == [span]

        earlier, earlier_truth, new = text, truth, some_text(chance)
        truth = truth[:start] + new + truth[end:]
        text = text.replaced(span, new) if chance.random() < 0.7 else text.rewritten(truth)
        assert (str(text), str(earlier)) == (truth, earlier_truth)

        assert ("a" in text, " bc" in text) == ("a" in truth, " bc" in truth)

        lines = re.split("(?<=\n)|(?<=\r)(?!\n)", truth)
        assert [text.line(n) for n in range(text.line_count)] == lines
        widths = [position(line.rstrip("\r\n"), encoding)["character"] for line in lines]
        assert [text.width_of(n) for n in range(text.line_count)] == widths


@pytest.mark.parametrize(
    ("line", "character", "result"),
    [(0, 2, "a|😀\r\nb"), (0, 99, "a😀|\r\nb"), (1, 99, "a😀\r\nb|"), (9, 0, "a😀\r\nb|")],
)
def test_a_position_that_does_not_exist_is_the_one_before_it(line, character, result):
    place = {"line": line, "character": character}
    text = Text.of("a😀\r\nb", "utf-16")
    assert str(text.replaced(Range(start=place, end=place), "|")) == result


def test_contents_are_those_of_plain_strings():
    chance = random.Random(3)
    for _ in range(400):
        strings = [
            chance.choice(["", "\ufeff"]) + "".join(chance.choices("a\r\n", k=chance.randrange(6)))
            for _ in "ab"
        ]
        texts = [Text.of(string, "utf-16") for string in strings]
        one, other = (Decoded(string.removeprefix("\ufeff")).text for string in strings)
        assert ["".join(content_of(text)) for text in texts] == [one, other]
        assert reads_alike(*texts) == (one.removesuffix("\n") == other.removesuffix("\n"))


@pytest.mark.parametrize("encoding", CODECS)
def test_planned_edits_give_the_wanted_text(encoding):
    chance = random.Random(2)
    for _ in range(400):
        head, one, other, tail = (some_text(chance) for _ in range(4))
        old, wanted = head + one + tail, head + other + tail
        offsets = {tuple(position(old[:n], encoding).values()): n for n in places(old)}
        text = old
        for span, new in reversed(plan(Text.of(old, encoding), wanted)):
            start, end = (offsets[at.line, at.character] for at in (span.start, span.end))
            text = text[:start] + new + text[end:]
        assert (old, text) == (old, wanted)
