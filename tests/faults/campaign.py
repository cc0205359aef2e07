"""What the campaigns share: their seeds, the faults, and a look at what is left."""

import contextlib
import os
import resource
import signal
import time
from multiprocessing.connection import wait
from pathlib import Path

from tests.faults.victim import SECONDS
from tests.support.waiting import processes_in, wait_until

SMALL_DISK = os.environ.get("NUB_TEST_DISK")  # `tests/faults/run` mounts one, and tests on it


def seeds(usual):
    first = int(os.environ.get("NUB_TEST_SEED", "0"))
    return range(first, first + int(os.environ.get("NUB_TEST_FAULTS", usual)))


@contextlib.contextmanager
def full_disk(process, room):
    """Leave so many bytes on the small disk. Without one, limit the size of the process's files."""
    if not SMALL_DISK:
        with contextlib.suppress(ProcessLookupError):
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, room))
        yield
        return
    filler = Path(SMALL_DISK, "filler")
    with filler.open("wb", buffering=0) as file:
        with contextlib.suppress(OSError):
            while True:
                file.write(bytes(2**18))
        file.truncate(max(0, file.tell() - room))
    try:
        yield
    finally:
        filler.unlink()


def strike(client, fault, chance):
    """Let the fault happen, and nub end. Tell whether it came before the work was done."""
    nub = client.nub
    in_time = nub.reaches_point(client.finished)
    if chance.random() < 0.25:  # between two operations, as in a command or a transaction
        nub.go_on()
        time.sleep(chance.random() * 0.02)
        in_time = not wait([client.finished], 0)
    with contextlib.ExitStack() as lasting:
        match fault:
            case "kill":
                nub.send_signal(signal.SIGKILL)
            case "terminate":
                nub.send_signal(signal.SIGTERM)
            case "cancel":
                client.cancel()
            case "vanishing client":
                client.vanish()
            case "full disk":
                lasting.enter_context(full_disk(nub, chance.choice([0, 0, 4096, 16384, 65536])))
        nub.go_on()
        assert wait([client.finished], SECONDS), "timed out in the turn"
        client.hang_up()
        nub.wait()
    folder = client.project.root.parent
    try:
        wait_until(lambda: not processes_in(folder), "no process", SECONDS)
    except AssertionError as error:
        error.add_note(f"left: {processes_in(folder)}")
        raise
    errors = nub.stderr.read().decode()
    assert "Traceback" not in errors, errors
    if fault == "kill":  # which can come between naming a file's draft and putting it in place
        for draft in client.project.root.rglob(".nub-*.tmp"):
            draft.unlink()
    return in_time


def files_of(project):
    """Return the text of each file by its path, without nub's own."""
    found = {}
    for folder, folders, names in os.walk(project.root):
        folders[:] = [name for name in folders if name != ".nub"]
        for name in names:
            path = Path(folder, name)
            found[path.relative_to(project.root).as_posix()] = path.read_text()
    return found
