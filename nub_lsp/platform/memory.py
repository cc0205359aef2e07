"""Keeps the memory that Python has freed from piling up."""

import sys

# From mallopt(3).
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_KEPT_BYTES = 2**20
_LARGEST_MMAP_THRESHOLD = 2**25


def give_back_free_memory() -> None:
    """Have glibc return its free blocks, of which it would keep several for each thread."""
    if sys.platform == "linux":
        import ctypes

        libc = ctypes.CDLL(None)
        if hasattr(libc, "malloc_trim"):  # musl keeps no large blocks
            libc.malloc_trim(0)
            libc.mallopt(_M_TRIM_THRESHOLD, _KEPT_BYTES)  # for the heaps of other threads
            # That freezes this threshold too, and a low one makes typing in a long line slow.
            libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_MMAP_THRESHOLD)
