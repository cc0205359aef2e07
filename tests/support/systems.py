"""Which system the tests run on."""

import sys

import pytest

IS_WINDOWS = sys.platform == "win32"

posix_only = pytest.mark.skipif(IS_WINDOWS, reason="it needs POSIX's signals, modes or programs")
