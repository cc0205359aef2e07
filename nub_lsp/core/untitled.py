"""Paths for the editor's buffers that have no file, such as `untitled:Untitled-1`.

Such a URI, taken as a name in the project, is the buffer's path. So tools, permissions and the
journal need no case of their own for it, and the model knows the buffer by its URI.
"""

from pathlib import Path

SCHEME = "untitled:"


def untitled_uri(path: Path) -> str | None:
    """Return the URI of the buffer that this path stands for, or None for an ordinary path."""
    _, scheme, name = path.as_posix().partition(f"/{SCHEME}")
    return SCHEME + name if scheme else None
