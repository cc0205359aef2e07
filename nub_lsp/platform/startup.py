"""Makes the imports at the start of a process quick."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading_for_good(objects_per_round: int = 10_000) -> Iterator[None]:
    """Keep the garbage collector away from what is imported inside, now and later.

    Modules last as long as the process, and looking through them takes a tenth of the start.
    Use it once, before any session exists, since no cycle that exists at its end is ever freed.
    Fewer, larger rounds suit the libraries that load later, but each makes a longer pause.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(objects_per_round, 2, 2)
        gc.enable()


@contextmanager
def as_if_missing(*packages: str) -> Iterator[None]:
    """Make importing these packages fail inside the block, unless they are loaded already."""
    hider = _Hider(packages)
    sys.meta_path = [hider, *sys.meta_path]
    try:
        yield
    finally:
        sys.meta_path = [finder for finder in sys.meta_path if finder is not hider]


class _Hider:
    """An import finder that refuses packages to one thread, as another may really need them."""

    def __init__(self, packages: tuple[str, ...]) -> None:
        self._packages = packages
        self._thread = threading.get_ident()

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name in self._packages and threading.get_ident() == self._thread:
            raise ModuleNotFoundError(name, name=name)
