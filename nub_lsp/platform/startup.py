"""Makes the imports at the start of a process quick."""

import gc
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
