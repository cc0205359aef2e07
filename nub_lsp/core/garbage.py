"""Keeps the garbage collector from costing start-up time and from pausing the loop."""

import contextlib
import gc
from collections.abc import Iterator
from itertools import count

YOUNG_OBJECTS = 50_000  # more than a search or a checkpoint holds for a moment
SWEEPS_PER_FULL_ONE = 100

_sweeps = count(1)


@contextlib.contextmanager
def importing() -> Iterator[None]:
    """Imports make many objects and no garbage, so no collection need ever look at them."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(YOUNG_OBJECTS)
        gc.enable()


def sweep() -> None:
    """For after work that leaves few but large objects in cycles, which could wait for long."""
    gc.collect(1 if next(_sweeps) % SWEEPS_PER_FULL_ONE else 2)
