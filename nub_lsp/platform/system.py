"""Facts about this machine."""

import sys

NAME = sys.platform
IS_LINUX = NAME == "linux"
IS_WINDOWS = NAME == "win32"


def memory_gb() -> float:
    import psutil

    return psutil.virtual_memory().total / 1e9
