"""Reads standard input without blocking the loop, and without hanging on an idle pipe."""

import os
import stat
import sys

from nub_lsp.cli.printer import say
from nub_lsp.core.textfile import as_text
from nub_lsp.platform import terminal
from nub_lsp.platform.streams import read_input

# Seconds to wait for the first byte. Many programs start nub with a pipe that they never use.
PATIENCE_BESIDE_A_PROMPT = 1.0
PATIENCE = 3.0
# Once it has begun, input is read to its end, unless it falls silent for this long.
PATIENCE_BETWEEN_WRITES = 10.0
MAX_BYTES = 16 * 2**20


def is_terminal() -> bool:
    return terminal.is_terminal(sys.stdin)


async def line(prompt: str) -> str | None:
    """Read one line from the terminal. Return None at Ctrl+D."""
    print(prompt, end="", file=sys.stderr, flush=True)
    if data := await read_input(None):
        return data.decode(errors="replace").removesuffix("\n")
    print(file=sys.stderr)
    return None


async def piped_line() -> str | None:
    """Wait for one line from a pipe that stays open. Return None if there is no such pipe."""
    if sys.stdin is None:
        return None
    mode = os.fstat(0).st_mode
    if not (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)):
        return None
    return await line("")


async def agrees(question: str) -> bool:
    """Ask a question at the terminal, and tell whether the answer is yes."""
    return (await line(f"{question} [y/N] ") or "").strip().lower() in ("y", "yes")


async def piped(patience: float) -> str:
    """Return the piped input, waiting `patience` seconds at most for it to begin."""
    if sys.stdin is None or is_terminal():
        return ""
    data = bytearray()
    while len(data) < MAX_BYTES:
        chunk = await read_input(patience)
        if chunk is None:
            say(f"warning: stdin was silent for {patience:g} s, so nub stopped waiting for it")
        if not chunk:
            break
        data += chunk
        patience = PATIENCE_BETWEEN_WRITES
    else:
        say(f"warning: only the first {MAX_BYTES >> 20} MiB of stdin were read")
    return as_text(bytes(data))
