"""Turns file URIs into paths. Unlike pygls, it takes `localhost` and names that are not UTF-8."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

from nub_lsp.config.places import real
from nub_lsp.platform.paths import path_of_uri


def written_path(uri: str) -> Path | None:
    """Return the path with its links not followed, or None if the URI names no local file."""
    try:
        parts = urlsplit(uri)
    except ValueError:
        return None
    name = unquote(parts.path, errors="surrogateescape")
    if parts.scheme != "file" or "\0" in name:
        return None
    return path_of_uri(unquote(parts.netloc), name)


def real_path(uri: str) -> Path | None:
    """Return the path with its links followed, or None if the URI names no local file."""
    path = written_path(uri)
    return path and real(path)
