"""A run of nub that stands still at its n-th operation on a file, so that a fault strikes there.

Counting operations, not milliseconds, spreads the faults evenly however busy the machine is.
"""

import contextlib
import itertools
import multiprocessing
import os
import sys
from multiprocessing.connection import wait
from pathlib import Path

from tests.support import forked
from tests.support.project import BIN

CHECKOUT = Path(__file__).parents[2]
SECONDS = 50 if "NUB_TEST_FAULTS" not in os.environ else 120
# Python reports these to an audit hook just before it does them.
OPERATIONS = {"open", "subprocess.Popen", "fcntl.flock", "sqlite3.connect"}
OPERATIONS |= {f"os.{name}" for name in ("rename", "remove", "mkdir", "rmdir", "chmod", "link")}


class Victim:
    """Has what the tests use of `subprocess.Popen`."""

    def __init__(self, project, arguments, point):
        context = multiprocessing.get_context("forkserver")
        warm = ["pytest", __name__, "tests.faults.warm"] if "NUB_TEST_FAULTS" in os.environ else []
        context.set_forkserver_preload([*forked.PRELOADED, *warm])
        their_input, our_input = context.Pipe(duplex=False)
        our_output, their_output = context.Pipe(duplex=False)
        our_errors, their_errors = context.Pipe(duplex=False)
        self._control, their_control = context.Pipe()
        streams = [their_input, their_output, their_errors]
        self._process = context.Process(
            target=_main,
            args=(arguments, project.root, dict(os.environ), streams, their_control, point),
        )
        with contextlib.chdir(CHECKOUT):  # where the server finds what it preloads
            self._process.start()
        for end in (*streams, their_control):
            end.close()
        self.pid = self._process.pid
        self.stdin = _as_file(our_input, "wb")
        self.stdout = _as_file(our_output, "rb")
        self.stderr = _as_file(our_errors, "rb")

    def reaches_point(self, finished):
        """Tell whether it stands at its point. It may end first, or `finished` become readable."""
        ready = wait([self._control, finished], SECONDS)
        assert ready, "timed out before the fault"
        with contextlib.suppress(EOFError):
            return self._control in ready and self._control.recv()
        return False

    def go_on(self):
        self._control.close()

    def send_signal(self, number):
        if self._process.exitcode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def wait(self):
        self._process.join(SECONDS)
        assert self._process.exitcode is not None, "timed out after the fault"
        return self._process.exitcode

    def close(self):
        self._process.kill()
        self._process.join()
        self._control.close()
        for stream in (self.stdin, self.stderr):
            with contextlib.suppress(BrokenPipeError):
                stream.close()


def _as_file(connection, mode):
    with connection:
        return open(os.dup(connection.fileno()), mode)


def _main(arguments, root, environ, streams, control, point):
    from nub_lsp.cli.main import main

    os.chdir(root)
    os.environ.clear()
    os.environ.update(environ)
    for descriptor, stream in enumerate(streams):
        os.dup2(stream.fileno(), descriptor)
        stream.close()
    os.set_inheritable(control.fileno(), False)
    sys.stdin = os.fdopen(0, closefd=False)
    sys.stdout = os.fdopen(1, "w", closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, closefd=False)
    sys.argv = [str(BIN / "nub"), *arguments]
    counter = itertools.count()

    def stand_still(event, details):
        if _counts(event, details) and next(counter) == point:
            with contextlib.suppress(EOFError, OSError):
                control.send(True)
                control.recv()

    sys.addaudithook(stand_still)
    sys.exit(main())


def _counts(event, details):
    if event == "open":
        _, _, flags = details
        return bool(flags & (os.O_WRONLY | os.O_RDWR))
    return event in OPERATIONS
