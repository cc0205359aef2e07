"""Chooses the encoding of a file that is not UTF-8, and keeps to that choice."""

import contextlib
import re

from nub_lsp.core.charset import SAMPLE_BYTES, guess_encoding

MAX_REMEMBERED = 1_000
_NON_ASCII = re.compile(rb"[\x80-\xff]")
_LINE_PART = 200  # bytes of a line that are sampled before its first non-ASCII one
_SURELY_UTF8 = 5  # well-formed characters for each stray byte
# chardet names the largest set of a family, whose extra characters most programs cannot read.
_USUAL_SUBSET = {
    "gb18030": "gbk",
    "euc_jis_2004": "euc_jp",
    "big5hkscs": "cp950",
    "iso2022_jp_2": "iso2022_jp",
}
# It switches to an East Asian set, or to half-width katakana. No terminal's colour does.
ISO_2022_ESCAPE = r"\x1b(?:\$[@AB()]|\(I)"

_chosen: dict[int, str] = {}  # by the hash of a sample


def encoding_of(data: bytes) -> str:
    """Return a codec's name. It is `utf-8` for UTF-8 that holds some stray bytes."""
    sample = _sample(data)
    if hash(sample) not in _chosen:
        remember(data, _choose(sample))
    return _chosen[hash(sample)]


def iso_2022_encoding_of(data: bytes) -> str | None:
    """Return a codec's name for a file in ISO 2022, whose 7-bit bytes would pass for UTF-8.

    It is `ascii` if no codec can read the file, so that an edit can add nothing foreign to it.
    """
    escape = b"\x1b" in data and data.isascii() and re.search(ISO_2022_ESCAPE.encode(), data)
    if not escape:
        return None
    start = data.rfind(b"\n", 0, escape.start()) + 1
    end = data.find(b"\n", start + SAMPLE_BYTES // 2) + 1 or len(data)
    guess = _guess(data[start:end])
    return guess if guess.startswith("iso2022") and _is_sound_multibyte(data, guess) else "ascii"


def remember(data: bytes, encoding: str) -> None:
    """Note how these bytes are to be read, so that nub's own edit cannot change the guess."""
    if len(_chosen) >= MAX_REMEMBERED:
        del _chosen[next(iter(_chosen))]
    _chosen[hash(_sample(data))] = encoding


def _sample(data: bytes) -> bytes:
    """Return the first lines that are not ASCII, as the others say nothing about an encoding."""
    sample = bytearray()
    end = 0
    while len(sample) < SAMPLE_BYTES and (found := _NON_ASCII.search(data, end)):
        place = found.start()
        start = max(data.rfind(b"\n", 0, place) + 1, place - _LINE_PART)
        end = data.find(b"\n", place) + 1 or len(data)
        sample += data[start : min(end, start + SAMPLE_BYTES)]
    return bytes(sample)


def _choose(sample: bytes) -> str:
    """Choose between UTF-8 with stray bytes and the guessed encoding.

    A few words of Chinese are often valid UTF-8 in part, so a guess that explains every byte wins.
    """
    text = sample.decode("utf-8", "ignore")
    well_formed = len(text) - len(text.encode("ascii", "ignore"))
    stray = len(sample) - len(text.encode())
    if well_formed >= _SURELY_UTF8 * stray:
        return "utf-8"
    guess = _guess(sample)
    return guess if well_formed < stray or _is_sound_multibyte(sample, guess) else "utf-8"


def _is_sound_multibyte(sample: bytes, encoding: str) -> bool:
    try:
        return len(sample.decode(encoding)) < len(sample)
    except UnicodeDecodeError:
        return False


def _guess(sample: bytes) -> str:
    encoding = guess_encoding(sample)
    if subset := _USUAL_SUBSET.get(encoding):
        with contextlib.suppress(UnicodeDecodeError):
            sample.decode(subset)
            return subset
    return encoding
