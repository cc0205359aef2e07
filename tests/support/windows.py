"""A pytest plugin for Windows, which skips the tests that need what this machine lacks.

Wine has no bash, git or symbolic links. A Windows with Git and Developer Mode has all three.
"""

import os
import shutil
import subprocess
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from nub_lsp.platform.shells import bash_program
from tests.support.endpoint import ScriptedEndpoint

POSIX_ONLY = Path(__file__).parents[1] / "data/posix-only.txt"
NO_BASH = "it needs Git's bash"
NOT_IN_WINE = "Wine lacks what it needs"
FOR_ANY_SHELL = (
    "tests/platform/windows/",
    "tests/platform/test_letter_case.py",
    "tests/lsp/test_main_job.py",
)


def pytest_collection_modifyitems(items):
    """Skip each test whose id starts with a line of the list, for the reason above that line."""
    reason = ""
    for line in filter(None, POSIX_ONLY.read_text().splitlines()):
        if line.startswith("#"):
            reason = line.removeprefix("# ")
            continue
        if reason == NO_BASH and bash_program():
            continue
        if reason == NOT_IN_WINE and "WINEPREFIX" not in os.environ:
            continue
        pattern = line.replace("[", "[[]") + "*"
        for item in items:
            if fnmatchcase(item.nodeid, f"tests/{pattern}"):
                item.add_marker(pytest.mark.skip(reason))


@pytest.fixture(autouse=True)
def skip_without_bash(request, monkeypatch):
    script = ScriptedEndpoint.script

    def checked(endpoint, *replies):
        calls = [each for reply in replies for each in getattr(reply, "calls", [reply])]
        if any(getattr(each, "name", "") == "bash" for each in calls):
            pytest.skip(NO_BASH)
        script(endpoint, *replies)

    if not bash_program() and not request.node.nodeid.startswith(FOR_ANY_SHELL):
        monkeypatch.setattr(ScriptedEndpoint, "script", checked)


@pytest.fixture(autouse=True)
def skip_without_git(monkeypatch):
    start = subprocess.Popen.__init__

    def checked(process, args, *more, **options):
        if args[0] == "git" and not shutil.which("git"):
            process.returncode = 127
            pytest.skip("needs git")
        start(process, args, *more, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", checked)


@pytest.fixture(autouse=True)
def skip_without_links(monkeypatch, tmp_path):  # after `tmp_path`, which tries to make a link
    link = Path.symlink_to

    def checked(path, target):
        try:
            link(path, target, (path.parent / target).is_dir())
        except OSError:
            pytest.skip("needs Developer Mode, for symbolic links")
        if not os.path.islink(path):  # Wine claims success
            pytest.skip("needs symbolic links")

    monkeypatch.setattr(Path, "symlink_to", checked)
