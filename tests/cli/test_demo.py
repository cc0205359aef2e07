import re
import signal
from pathlib import Path

import pytest

from tests.support.project import BIN


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))


def test_the_demo_fixes_a_real_test_whatever_the_user_has_configured(project, endpoint):
    project.permit('bash = "deny"')
    done = project.nub("demo", cold=True)
    assert done.returncode == 0
    assert "scripted" in done.stdout
    assert re.findall("← bash.*", done.stderr) == ["← bash [error] [exit status 1]", "← bash"]
    assert endpoint.requests == []


def test_the_demo_can_keep_serving_for_an_editor(project):
    serving = project.spawn(BIN / "nub", "demo", "--serve", text=True)
    line = next(line for line in serving.stdout if line.startswith("Project: "))
    folder = Path(line.removeprefix("Project: ").strip())
    assert "the tests pass" in project.nub("-p", "hello", "--trust", cwd=folder).stdout
    assert project.nub("-p", "/changes", cwd=folder).stdout.split()[:2] == ["edited", "stats.py"]
    assert re.search("^ok +tools", project.nub("doctor", "--trust", cwd=folder).stdout, re.M)
    next(line for line in serving.stdout if "ask nub" in line)
    serving.send_signal(signal.SIGINT)
    assert serving.wait(10) == 0
