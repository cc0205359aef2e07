import os
import shutil
from collections import Counter

import pytest

from tests.faults.campaign import SMALL_DISK


@pytest.fixture
def start_client(project):
    started = []

    def start(kind, *arguments):
        started.append(kind(project, *arguments))
        return started[-1]

    yield start
    for client in started:
        client.close()


@pytest.fixture(autouse=True)
def _temporary_files_on_the_same_disk(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    yield
    if SMALL_DISK:
        shutil.rmtree(tmp_path)


def pytest_terminal_summary(terminalreporter):
    """Say how many runs each fault had, and in how many it came only after the work."""
    if "NUB_TEST_FAULTS" in os.environ:
        reports = [*terminalreporter.getreports("passed"), *terminalreporter.getreports("failed")]
        faults = Counter(dict(report.user_properties).get("fault") for report in reports)
        terminalreporter.write_line(f"faults: {dict(faults)}")
