"""The signals that ask nub to end."""

import asyncio
import atexit
import gc
import signal
import sys
from collections.abc import Callable, Coroutine


def run(work: Coroutine[None, None, int]) -> int:
    """Do as `asyncio.run`, but print no traceback for a Ctrl+C while the loop closes, or later."""
    atexit.register(gc.freeze)  # or Python's last collections take a sixth of a short run
    with asyncio.Runner() as runner:
        try:
            return runner.run(work)
        finally:
            if sys.platform == "win32":
                signal.signal(signal.SIGINT, signal.SIG_IGN)
            else:
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            signal.set_wakeup_fd(-1)


def on_request_to_end(handle: Callable[[], object]) -> None:
    """Have the running loop call `handle` at Ctrl+C, a request to terminate, or a hang-up."""
    loop = asyncio.get_running_loop()
    if sys.platform == "win32":

        def pass_to_loop(*_: object) -> None:
            if not loop.is_closed():
                loop.call_soon_threadsafe(handle)

        signal.signal(signal.SIGINT, pass_to_loop)
        signal.signal(signal.SIGBREAK, pass_to_loop)
    else:
        loop.add_signal_handler(signal.SIGINT, handle)
        loop.add_signal_handler(signal.SIGTERM, handle)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
            loop.add_signal_handler(signal.SIGHUP, handle)
