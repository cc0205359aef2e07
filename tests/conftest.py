import os

import pytest

from tests.support.endpoint import Endpoint

KEPT = ("PATH", "LANG", "TMPDIR", "PYTEST_", "NUB_TEST_", "SSL_CERT_")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A fresh home, and none of the developer's keys, proxies or settings."""
    for name in list(os.environ):
        if not name.startswith(KEPT):
            monkeypatch.delenv(name)
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    return home


@pytest.fixture
def endpoint():
    with Endpoint() as endpoint:
        yield endpoint
