import gc
import os
import socket

import pytest

from tests.support.driver import Driver
from tests.support.endpoint import ScriptedEndpoint
from tests.support.project import Project
from tests.support.systems import IS_WINDOWS

KEPT = ("PATH", "LANG", "TMPDIR", "PYTEST_", "NUB_TEST_", "SSL_CERT_")
KEPT += ("SYSTEMROOT", "COMSPEC", "TEMP", "TMP", "PROGRAMFILES", "WINE")  # on Windows

pytest_plugins = ["tests.support.windows"] if IS_WINDOWS else []
collect_ignore = ["faults"] if IS_WINDOWS else ["platform/windows"]

gc.set_threshold(50_000)  # the providers' SDKs make every collection slow


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A fresh home, and none of the developer's keys, proxies or settings."""
    for name in list(os.environ):
        if not name.startswith(KEPT):
            monkeypatch.delenv(name)
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    if IS_WINDOWS:
        monkeypatch.setenv("USERPROFILE", str(home))
        monkeypatch.setenv("APPDATA", str(home / ".config"))
        monkeypatch.setenv("LOCALAPPDATA", str(home / ".local/state"))
    return home


@pytest.fixture
def endpoint():
    with ScriptedEndpoint() as endpoint:
        yield endpoint


@pytest.fixture
def project(tmp_path, home, endpoint):
    """An empty folder, whose user has configured the scripted endpoint."""
    project = Project(tmp_path / "project", home, endpoint)
    yield project
    project.end_processes()


@pytest.fixture
def nowhere():
    """An address of our own on which nothing listens."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unused.getsockname()[1]}"


@pytest.fixture
def bare(nowhere):
    """An environment in which the search for local servers finds none."""
    return dict.fromkeys(("OLLAMA_HOST", "LLAMACPP_HOST", "LMSTUDIO_HOST"), nowhere)


@pytest.fixture
async def start_agent(project):
    started = []

    def start(**options):
        started.append(Driver(project, **options))
        return started[-1]

    yield start
    for driver in started:
        await driver.api.aclose()


@pytest.fixture
async def nub(start_agent):
    """The agent in this process, with somebody there to answer."""
    return start_agent()


@pytest.fixture
async def open_editor(project):
    from tests.support.editor import Editor

    opened = []

    async def open_editor(*arguments, own_process=False, **options):
        opened.append(editor := Editor(project, *arguments, **options))
        await editor.start(own_process)
        return editor

    yield open_editor
    for editor in opened:
        await editor.close()


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """More than the cores, as many tests wait. A real editor is itself several busy processes."""
    return os.cpu_count() + (2 if config.option.markexpr == "not real" else 1)


def pytest_collection_finish():
    gc.freeze()  # what is imported stays, so no collection need look at it again


def pytest_terminal_summary(terminalreporter):
    if _skipped_where_required(terminalreporter.config):
        terminalreporter.write_line("NUB_TEST_NO_SKIPS is set, so a skip is a failure", red=True)


def pytest_sessionfinish(session):
    if _skipped_where_required(session.config):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def _skipped_where_required(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    return os.environ.get("NUB_TEST_NO_SKIPS") and reporter and reporter.stats.get("skipped")
