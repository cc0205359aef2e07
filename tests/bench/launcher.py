"""Runs a command, and prints its start, its end and its peak memory in MiB.

A process inherits the peak of the one that starts it, so that has to be a small one.
"""

import os
import sys
import time

command = sys.argv[1:]
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ, file_actions=quiet), 0)
print(start, time.perf_counter(), usage.ru_maxrss / 1024)
sys.exit(os.waitstatus_to_exitcode(status))
