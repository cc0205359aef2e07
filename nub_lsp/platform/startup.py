"""Makes the imports at the start of a process quick."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading_for_good() -> Iterator[None]:
    """Keep the garbage collector away from what is imported inside, now and later.

    Modules last as long as the process, and looking through them takes a tenth of the start.
    Use it once, before any session exists, since no cycle that exists at its end is ever freed.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(10_000, 2, 2)  # fewer, larger rounds suit the libraries that load later
        gc.enable()


@contextmanager
def as_if_missing(package: str) -> Iterator[None]:
    """Make importing a package fail inside the block, unless it is loaded already."""
    if package in sys.modules:
        yield
        return
    sys.modules[package] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[package]
