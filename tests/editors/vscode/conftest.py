import contextlib

import pytest

from tests.editors.vscode import rig
from tests.editors.vscode.window import Window
from tests.support.authorisation import AuthorisationServer
from tests.support.endpoint import ScriptedEndpoint
from tests.support.project import BIN, Project


# Not the session: Playwright holds this thread's event loop, which other tests need back.
@pytest.fixture(scope="package")
def provider():
    """Stands in for Anthropic, once there is a key for it."""
    with ScriptedEndpoint() as endpoint:
        yield endpoint


@pytest.fixture(scope="package")
def issuer():
    with AuthorisationServer() as issuer:
        yield issuer


class SharedWindow:
    """One window for all tests, as it takes long to load. After a failure it is replaced."""

    def __init__(self, chromium, server, folder, provider):
        self._chromium = chromium
        self._server = server
        self._folder = folder
        self._provider = provider
        self._window = None
        self._failures = 0

    def get(self, failures):
        """A failed test may have left anything open, so the next gets a new profile and project."""
        if self._window and failures > self._failures:
            self._window.close()
            self._window = None
        self._failures = failures
        self._window = self._window or self._open(self._folder / f"project{failures or ''}")
        return self._window

    def _open(self, root):
        self._server.configure({})
        project = Project(root, self._folder / "home", self._provider)
        window = Window(rig.new_page(self._chromium), self._server, project)
        window.load(root)
        window.until_idle()
        return window


@pytest.fixture(scope="package")
def shared_window(tmp_path_factory, provider, issuer):
    folder = tmp_path_factory.mktemp("vscode")
    home = folder / "home"
    (home / ".local/bin").mkdir(parents=True)
    (home / ".local/bin/nub-lsp").symlink_to(BIN / "nub-lsp")
    with contextlib.ExitStack() as stack:
        nowhere = stack.enter_context(rig.refusing_address())
        variables = dict.fromkeys(("OLLAMA_HOST", "LLAMACPP_HOST", "LMSTUDIO_HOST"), nowhere)
        variables |= dict.fromkeys(("ANTHROPIC_BASE_URL", "NUB_CHATGPT_BASE_URL"), provider.url)
        variables["NUB_CHATGPT_ISSUER"] = issuer.origin
        chromium = stack.enter_context(rig.browser())
        server = stack.enter_context(rig.CodeServer(folder, home, variables).running())
        yield SharedWindow(chromium, server, folder, provider)


@pytest.fixture
def code(request, shared_window, endpoint, tmp_path):
    """The window, with a new session and this test's endpoint."""
    window = shared_window.get(request.session.testsfailed)
    window.project.endpoint = endpoint
    window.project.configure()
    window.tidy()
    yield window
    window.page.screenshot(path=tmp_path / "end.png")  # to look at after a failure


@pytest.fixture
def project(code):
    return code.project
