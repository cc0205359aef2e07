"""Reads standard input without blocking the loop, and without hanging on an idle pipe."""

import asyncio
import os
import stat
import sys

from nub_lsp.cli.printer import say
from nub_lsp.core.textfile import as_text

# Seconds to wait for the first byte. Many programs start nub with a pipe that they never use.
PATIENCE_BESIDE_A_PROMPT = 1.0
PATIENCE = 3.0
# Once it has begun, input is read to its end, unless it falls silent for this long.
PATIENCE_BETWEEN_WRITES = 10.0
MAX_BYTES = 16 * 2**20


def is_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


async def line(prompt: str) -> str | None:
    """Read one line from the terminal. Return None at Ctrl+D."""
    print(prompt, end="", file=sys.stderr, flush=True)
    await _readable(None)
    if data := os.read(sys.stdin.fileno(), 2**16):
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
    mode = os.fstat(0).st_mode
    may_block = stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)
    while len(data) < MAX_BYTES:
        if may_block and not await _readable(patience):
            say(f"warning: stdin was silent for {patience:g} s, so nub stopped waiting for it")
            break
        if not (chunk := os.read(0, 2**16)):
            break
        data += chunk
        patience = PATIENCE_BETWEEN_WRITES
    else:
        say(f"warning: only the first {MAX_BYTES >> 20} MiB of stdin were read")
    return as_text(bytes(data))


async def _readable(seconds: float | None) -> bool:
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()
    loop.add_reader(sys.stdin, ready.set)
    try:
        async with asyncio.timeout(seconds):
            return await ready.wait()
    except TimeoutError:
        return False
    finally:
        loop.remove_reader(sys.stdin)
