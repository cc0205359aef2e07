"""A pattern for paths, written as in .gitignore."""

import re
from typing import Annotated

from pydantic import AfterValidator


def path_pattern(pattern: str) -> str:
    """Return a pattern as it is, or raise ValueError if .gitignore could not hold it."""
    if set(pattern) & set("\\[!"):  # nothing else can be wrong, and pathspec is slow to load
        from pathspec import GitIgnoreSpec

        try:
            GitIgnoreSpec.from_lines([pattern])
        except (ValueError, re.error):
            raise ValueError("is not a pattern as in .gitignore; folders are parted by /") from None
    return pattern


PathPattern = Annotated[str, AfterValidator(path_pattern)]
