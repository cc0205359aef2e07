"""Guesses the encoding of text that is not UTF-8."""

WESTERN = "cp1252"
SAMPLE_BYTES = 2**16
# Below this, chardet takes a few accents for Baltic, Cyrillic or Thai letters.
_LOWEST_CONFIDENCE = 0.1
# Bytes seldom pair up by chance, so a word of Chinese is enough. Two accents in a row score less.
_LOWEST_MULTIBYTE_CONFIDENCE = 0.015


def guess_encoding(data: bytes) -> str:
    """Return the name of a Python codec, which is the Western one where the evidence is thin."""
    import chardet

    sample = data[:SAMPLE_BYTES]
    era = chardet.EncodingEra
    # A file of 7-bit bytes names its encoding by escapes, so a rare one is no wild guess.
    candidates = era.ALL if sample.isascii() else era.MODERN_WEB | era.LEGACY_ISO | era.DOS
    guess = chardet.detect(
        sample, encoding_era=candidates, prefer_superset=True, compat_names=False
    )
    encoding = guess["encoding"]
    if not encoding or encoding.startswith("utf"):
        return WESTERN
    is_multibyte = len(sample.decode(encoding, "replace")) < len(sample)
    lowest = _LOWEST_MULTIBYTE_CONFIDENCE if is_multibyte else _LOWEST_CONFIDENCE
    return encoding if guess["confidence"] >= lowest else WESTERN
