"""The signals that ask nub to end."""

import asyncio
import signal
from collections.abc import Callable, Coroutine


def run(work: Coroutine[None, None, int]) -> int:
    """As `asyncio.run`, where a signal while the loop closes, or later, prints a traceback."""
    with asyncio.Runner() as runner:
        try:
            return runner.run(work)
        finally:
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            signal.set_wakeup_fd(-1)


def on_request_to_end(handle: Callable[[], object]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as by nohup
            asyncio.get_running_loop().add_signal_handler(number, handle)
