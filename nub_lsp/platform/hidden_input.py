"""A terminal that does not show what is typed."""

import termios
from collections.abc import Iterator
from contextlib import contextmanager

_LOCAL_MODES = 3  # their place in the list of a terminal's attributes


@contextmanager
def echo_off(terminal: int) -> Iterator[None]:
    """Hide typing. Unlike `getpass`, this leaves the reading to a caller who can be cancelled."""
    before = termios.tcgetattr(terminal)
    hidden = list(before)
    hidden[_LOCAL_MODES] = (before[_LOCAL_MODES] & ~termios.ECHO) | termios.ECHONL
    termios.tcsetattr(terminal, termios.TCSADRAIN, hidden)
    try:
        yield
    finally:
        termios.tcsetattr(terminal, termios.TCSAFLUSH, before)  # so the shell gets no rest of it
