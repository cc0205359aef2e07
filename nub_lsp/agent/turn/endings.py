"""Puts into words why a turn or a command did not end well."""

import asyncio
import logging
from typing import Any

from nub_lsp.core.errors import NubError
from nub_lsp.session.nodes import Ending


def ending_of(turn: asyncio.Task[Any]) -> Ending | None:
    """Return how a turn ended, unless it ended well."""
    if turn.cancelled():
        return Ending(reason="cancelled")
    error = turn.exception()
    if error is None:
        return None
    code = error.code if isinstance(error, NubError) else None
    return Ending(reason="error", error=describe_failure(error), code=code)


def describe_failure(error: BaseException) -> str:
    """Return what the user is told of an error. One that nub does not expect is logged too."""
    if isinstance(error, NubError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    logging.getLogger(__name__).error("the turn failed", exc_info=error)
    return f"nub has a bug: {error!r}. The session is intact, and the details are on stderr."
