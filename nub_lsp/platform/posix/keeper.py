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
GIVE_UP_SECONDS = 5
POLL_SECONDS = 1
PR_SET_CHILD_SUBREAPER = 36


class AdoptedFamily:
    """The program's descendants on Linux, where one that loses its parent becomes our child."""

    def __init__(self) -> None:
        try:
            import ctypes
        except ImportError:
            return
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def has_strays(self) -> bool:
        return False

    def members(self) -> set[int]:
        parents = {}
        for name in filter(str.isdigit, os.listdir("/proc")):
            try:
                with open(f"/proc/{name}/stat", "rb") as file:
                    parents[int(name)] = int(file.read().rpartition(b")")[2].split()[1])
            except (OSError, IndexError):
                continue
        return with_descendants({os.getpid()}, parents) - {os.getpid()}


class SearchedFamily:
    """The program's descendants elsewhere: all in our session, and all below one of those.

    One that starts a session of its own and loses its parent before we have seen it escapes.
    """

    def __init__(self) -> None:
        self._seen: set[int] = set()

    def has_strays(self) -> bool:
        """Tell whether any member is left, although none is our child."""
        return bool(self.members())

    def members(self) -> set[int]:
        parents = self._living_processes()
        ours = {pid for pid in parents if pid in self._seen or is_in_our_session(pid)}
        self._seen = with_descendants(ours, parents) - {os.getpid()}
        return self._seen

    def _living_processes(self) -> dict[int, int]:
        """Return each process's parent, by its id."""
        import subprocess

        argv = ["/bin/ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "stat="]
        with subprocess.Popen(argv, stdout=subprocess.PIPE, cwd="/") as ps:
            rows = [line.split() for line in ps.communicate()[0].splitlines()]
        parents = {int(row[0]): int(row[1]) for row in rows if not row[-1].startswith(b"Z")}
        parents.pop(ps.pid, None)
        return parents


Family = AdoptedFamily | SearchedFamily


def main(lifeline: int) -> None:
    os.set_inheritable(lifeline, False)
    with open(lifeline, "rb", closefd=False) as orders:
        if not orders.peek():
            return  # nub let go before it named a program
        argv, environ, can_adopt_orphans = marshal.load(orders)
    family = AdoptedFamily() if can_adopt_orphans else SearchedFamily()
    woken, waker = os.pipe()
    os.set_blocking(waker, False)
    signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    child = start(argv, environ)
    has_ended = False
    try:
        while True:
            status, has_children = reap(child)
            has_others = has_children or family.has_strays()
            if status is not None:
                report(lifeline, status, has_others)
            if not has_others:
                has_ended = True
                break
            if has_children:
                ready, _, _ = select.select([lifeline, woken], [], [])
            else:  # nothing signals the end of a stray, and `ps` would wake us at once
                ready, _, _ = select.select([lifeline], [], [], POLL_SECONDS)
            if lifeline in ready:
                break
            if woken in ready:
                os.read(woken, 4096)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if not has_ended:
            end_all(child, family, lifeline)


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


def reap(child: int) -> tuple[int | None, bool]:
    """Collect the dead. Return the program's status if it has just ended, and if a child lives."""
    status = None
    try:
        while (found := os.waitpid(-1, os.WNOHANG))[0]:
            if found[0] == child:
                status = os.waitstatus_to_exitcode(found[1])
    except ChildProcessError:
        return status, False
    return status, True


def report(lifeline: int, status: int, has_others: bool) -> None:
    try:
        os.write(lifeline, b"%d %d\n" % (status, has_others))
    except OSError:
        return  # nub is gone


def end_all(child: int, family: Family, lifeline: int) -> None:
    """Ask first, so that git and its like can remove their lock files."""
    started = time.monotonic()
    send(signal.SIGTERM, family)
    while time.monotonic() < started + GIVE_UP_SECONDS:
        status, has_children = reap(child)
        if status is not None:
            report(lifeline, status, has_children)
        if not (has_children or family.has_strays()):
            return
        if time.monotonic() > started + GRACE_SECONDS:
            send(signal.SIGKILL, family)
        time.sleep(0.005)


def send(number: int, family: Family) -> None:
    for pid in family.members():
        try:
            os.kill(pid, number)
        except OSError:
            continue


def with_descendants(pids: set[int], parents: dict[int, int]) -> set[int]:
    found = set(pids)
    while more := {pid for pid, parent in parents.items() if parent in found} - found:
        found |= more
    return found


def is_in_our_session(pid: int) -> bool:
    try:
        return os.getsid(pid) == os.getsid(0)
    except OSError:
        return False


if __name__ == "__main__":
    main(int(sys.argv[1]))
    os._exit(0)  # nub waits for this, and Python would take some milliseconds to tidy up
