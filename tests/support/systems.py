"""Which system the tests run on."""

import signal
import sys

import pytest

IS_WINDOWS = sys.platform == "win32"
SIGKILL = getattr(signal, "SIGKILL", 9)  # so that a module that names it loads on Windows

posix_only = pytest.mark.skipif(IS_WINDOWS, reason="it needs POSIX's signals, modes or programs")
