"""The signals that ask nub to end."""

import asyncio
import signal
from collections.abc import Callable


def on_request_to_end(handle: Callable[[], object]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as by nohup
            asyncio.get_running_loop().add_signal_handler(number, handle)
