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


@pytest.fixture(scope="package")
def shared_window(tmp_path_factory, provider, issuer):
    folder = tmp_path_factory.mktemp("vscode")
    project = Project(folder / "project", folder / "home", provider)
    (project.home / ".local/bin").mkdir(parents=True)
    (project.home / ".local/bin/nub-lsp").symlink_to(BIN / "nub-lsp")
    with contextlib.ExitStack() as stack:
        nowhere = stack.enter_context(rig.refusing_address())
        variables = dict.fromkeys(("OLLAMA_HOST", "LLAMACPP_HOST", "LMSTUDIO_HOST"), nowhere)
        variables |= dict.fromkeys(("ANTHROPIC_BASE_URL", "NUB_CHATGPT_BASE_URL"), provider.url)
        variables["NUB_CHATGPT_ISSUER"] = issuer.origin
        server = rig.CodeServer(folder, project.home, variables)
        browser = stack.enter_context(rig.browser())
        window = Window(browser.new_page(), stack.enter_context(server.running()), project)
        window.load(project.root)
        window.until_idle()
        yield window


@pytest.fixture
def code(shared_window, endpoint, tmp_path):
    """The window, with a new session and this test's endpoint."""
    shared_window.project.endpoint = endpoint
    shared_window.project.configure()
    shared_window.tidy()
    yield shared_window
    shared_window.page.screenshot(path=tmp_path / "end.png")  # to look at after a failure


@pytest.fixture
def project(code):
    return code.project
