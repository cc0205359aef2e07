import pytest

from tests.support.languages import PYTHON, write_all


@pytest.fixture(autouse=True)
def _calc(project):
    write_all(project, PYTHON)


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    """Give an edit's server the time that it needs on a busy machine."""
    monkeypatch.setattr("nub_lsp.tools.symbols.breakage.BEFORE_EDIT_SECONDS", 20)
    monkeypatch.setattr("nub_lsp.tools.symbols.breakage.EDIT_SECONDS", 40)
    monkeypatch.setattr("nub_lsp.tools.symbols.imports.ANSWER_SECONDS", 20)


@pytest.fixture
def impatient(monkeypatch):
    """Shorten the waits for a server that will never be done."""
    monkeypatch.setattr("nub_lsp.languages.client.INDEXING_SECONDS", 0.1)
    monkeypatch.setattr("nub_lsp.tools.symbols.breakage.BEFORE_EDIT_SECONDS", 0.2)
    monkeypatch.setattr("nub_lsp.tools.symbols.breakage.EDIT_SECONDS", 0.4)
