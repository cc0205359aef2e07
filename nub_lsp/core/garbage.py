"""Keeps the garbage collector from costing start-up time and from pausing the loop."""

import contextlib
import gc
from collections.abc import Iterator

YOUNG_OBJECTS = 50_000  # more than a search or a checkpoint holds for a moment


@contextlib.contextmanager
def none_made() -> Iterator[None]:
    """Around work that makes many objects and no cycles, so no collection need look at them."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(YOUNG_OBJECTS)
        gc.enable()
