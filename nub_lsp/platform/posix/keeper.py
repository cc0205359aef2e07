"""Runs one program for nub, and ends all that it started once nub lets go or dies.

A process of its own, because nub cannot clean up after `kill -9`. It holds one end of a socket:
nub sends the program over it, gets the exit status back, and its closing is the signal to kill.
Run by path with `python -I -S`; it imports little, as every command waits for it.
"""

import marshal
import os
import select
import signal
import sys
import time

assert sys.platform != "win32"

GRACE_SECONDS = 0.3
PR_SET_CHILD_SUBREAPER = 36


def main(lifeline: int) -> None:
    os.set_inheritable(lifeline, False)
    with open(lifeline, "rb", closefd=False) as orders:
        argv, environ = marshal.load(orders)
    adopt_orphans()
    woken, waker = os.pipe()
    os.set_blocking(waker, False)
    signal.set_wakeup_fd(waker)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    child = start(argv, environ)
    try:
        while reap(child, lifeline) and lifeline not in select.select([lifeline, woken], [], [])[0]:
            os.read(woken, 4096)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        end_all(child, lifeline)


def adopt_orphans() -> None:
    """On Linux, a descendant that leaves its group or loses its parent stays below us."""
    if sys.platform == "linux":
        try:
            import ctypes
        except ImportError:
            return
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def start(argv: list[str], environ: dict[str, str]) -> int:
    if (child := os.fork()) == 0:
        try:
            os.setpgid(0, 0)
            for ignored in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT):
                signal.signal(ignored, signal.SIG_DFL)
            os.execvpe(argv[0], argv, environ)
        except (OSError, ValueError) as error:
            os.write(2, os.fsencode(f"{argv[0]}: {getattr(error, 'strerror', error)}\n"))
        finally:
            os._exit(127)
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):  # nub must see these close when the program closes them
        os.dup2(nothing, stream)
    return child


def reap(child: int, lifeline: int) -> bool:
    """Collect the dead and report the program's status. False once no child is left."""
    dead, others = {}, True
    try:
        while (found := os.waitpid(-1, os.WNOHANG))[0]:
            dead[found[0]] = os.waitstatus_to_exitcode(found[1])
    except ChildProcessError:
        others = False
    if child in dead:
        try:
            os.write(lifeline, b"%d %d\n" % (dead[child], others))
        except OSError:
            return others  # nub is gone
    return others


def end_all(child: int, lifeline: int) -> None:
    """Ask first, so that git and its like can remove their lock files."""
    send(signal.SIGTERM, child)
    deadline = time.monotonic() + GRACE_SECONDS
    while reap(child, lifeline) and time.monotonic() < deadline + 5:
        if time.monotonic() > deadline:
            send(signal.SIGKILL, child)
        time.sleep(0.005)
    send(signal.SIGKILL, child)


def send(number: int, group: int) -> None:
    for target in descendants() if sys.platform == "linux" else [-group]:
        try:
            os.kill(target, number)
        except OSError:
            continue


def descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                parent = int(file.read().rpartition(b")")[2].split()[1])
        except (OSError, IndexError):
            continue
        children.setdefault(parent, []).append(int(name))
    family = [os.getpid()]
    for pid in family:
        family += children.pop(pid, [])
    return family[1:]


if __name__ == "__main__":
    main(int(sys.argv[1]))
