"""Polling with a deadline, and a look at the processes of a test."""

import asyncio
import contextlib
import os
import shutil
import time

import psutil
import pytest

from tests.support.systems import IS_WINDOWS

SECONDS = 200 if IS_WINDOWS else 20  # under a busy Wine, nub can take a minute to start


async def until(condition, expectation, seconds=SECONDS):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"expected {expectation} within {seconds} s"
        await asyncio.sleep(0.005)
    return found


def wait_until(condition, expectation, seconds=SECONDS):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"expected {expectation} within {seconds} s"
        time.sleep(0.01)
    return found


def processes_in(folder):
    """The command lines of those that work in `folder`."""
    found = []
    inside = os.path.join(folder, "")  # pathlib is too slow for a poll of every process
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if os.path.join(process.cwd(), "").startswith(inside):
                found.append(" ".join(process.cmdline()).strip())
    return found


def program(name, remedy):
    return shutil.which(name) or pytest.skip(f"needs `{name}` on PATH: {remedy}")
