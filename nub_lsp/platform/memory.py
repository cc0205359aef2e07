"""Tunes the allocator and the garbage collector for work on large files and on many."""

import asyncio
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# From mallopt(3).
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_KEPT_BYTES = 2**20
_MAPPED_FROM_BYTES = 2**21
_NEVER = 2**20  # collections of the middle generation before a full one


def give_back_free_memory() -> None:
    """Have glibc return its free blocks, of which it would keep several for each thread."""
    if sys.platform == "linux":
        import ctypes

        libc = ctypes.CDLL(None)
        if hasattr(libc, "malloc_trim"):  # musl keeps no large blocks
            libc.malloc_trim(0)
            libc.mallopt(_M_TRIM_THRESHOLD, _KEPT_BYTES)  # for the heaps of other threads
            # A block that is mapped by itself leaves no hole behind, but is slower to fill.
            libc.mallopt(_M_MMAP_THRESHOLD, _MAPPED_FROM_BYTES)


def collect_soon() -> None:
    """Free a large cycle that has just been let go, which Python would keep for a long time."""
    asyncio.get_running_loop().call_soon(gc.collect)


@contextmanager
def full_collections_put_off() -> Iterator[None]:
    """Have at most one full collection follow a block that makes many lasting objects.

    Each would hold up the editor for a tenth of a second. Blocks may overlap in any order.
    """
    _raise_last_threshold(_NEVER)
    try:
        yield
    finally:
        _raise_last_threshold(-_NEVER)


def _raise_last_threshold(amount: int) -> None:
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young, middle, max(old + amount, 0))  # Python 3.13 and later may ignore it
