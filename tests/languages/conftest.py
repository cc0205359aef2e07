import pytest

from tests.support.languages import PYTHON, write_all


@pytest.fixture(autouse=True)
def _calc(project):
    write_all(project, PYTHON)


@pytest.fixture
def impatient(monkeypatch):
    """Shorten the waits for a server that will never be done."""
    monkeypatch.setattr("nub_lsp.languages.client.INDEXING_SECONDS", 0.1)
    monkeypatch.setattr("nub_lsp.tools.symbols.servers.ANSWER_SECONDS", 0.5)
    monkeypatch.setattr("nub_lsp.tools.symbols.breakage.FINAL_SECONDS", 0.5)
