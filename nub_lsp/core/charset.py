"""Guesses the encoding of text that is not UTF-8."""

WESTERN = "cp1252"
SAMPLE_BYTES = 2**16
# Below this, chardet takes a few accents for Baltic, Cyrillic or Thai letters.
_LOWEST_CONFIDENCE = 0.1


def guess_encoding(data: bytes) -> str:
    """Returns the name of a Python codec, which is the Western one where the evidence is thin."""
    import chardet

    sample = data[:SAMPLE_BYTES]
    guess = chardet.detect(
        sample,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        compat_names=False,
    )
    encoding = guess["encoding"]
    if not encoding or encoding.startswith("utf"):
        return WESTERN
    # Bytes seldom pair up by chance, so a word or two of Chinese is evidence enough.
    is_multibyte = len(sample.decode(encoding, "replace")) < len(sample)
    return encoding if is_multibyte or guess["confidence"] >= _LOWEST_CONFIDENCE else WESTERN
