"""Suggestions for a name that was not found."""

from collections.abc import Iterable


def nearest(name: str, valid: Iterable[str]) -> str:
    from difflib import get_close_matches

    return get_close_matches(name.lower(), list(valid), n=1, cutoff=0)[0]
