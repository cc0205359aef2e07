from nub_lsp.lsp.capabilities import REQUESTS
from nub_lsp.lsp.ext.protocol import METHODS
from tests.support import reference


def test_the_page_is_current():
    assert reference.PAGE.read_text() == reference.page(), "run: python -m tests.support.reference"


def test_every_declared_request_is_served():
    assert set(REQUESTS) == {name for name, each in METHODS.items() if each.receiver == "server"}
