"""Child processes cannot outlive nub."""

import asyncio
import os

import psutil
import pytest

from nub_lsp.platform.processes import Process
from tests.support.systems import posix_only
from tests.support.waiting import processes_in, until, wait_until


@posix_only
async def test_a_cancel_while_a_program_starts_leaves_no_process(tmp_path):
    """asyncio kills a child whose start is cancelled, and a killed keeper ends nothing."""
    starting = asyncio.create_task(Process.start(["sleep", "90"], tmp_path, os.environ))
    while not (keepers := children_in(tmp_path)):
        await asyncio.sleep(0)
    # This blocks the loop, as other work can, until the keeper has done all that it can.
    wait_until(lambda: keepers[0].status() == psutil.STATUS_SLEEPING, "an idle keeper")
    starting.cancel()
    with pytest.raises(asyncio.CancelledError):
        await starting
    await until(lambda: not processes_in(tmp_path), "no process")


def children_in(folder):
    return [child for child in psutil.Process().children() if is_in(child, folder)]


def is_in(process, folder):
    try:
        return folder.samefile(process.cwd())
    except (psutil.Error, OSError):
        return False
