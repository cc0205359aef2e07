"""Which system the tests run on."""

import sys

IS_WINDOWS = sys.platform == "win32"
