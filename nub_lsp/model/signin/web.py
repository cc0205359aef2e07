"""Requests to an authorisation server. They block, so they are made in a thread."""

from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx

from nub_lsp.config.endpoint import Endpoint
from nub_lsp.core.display import one_line
from nub_lsp.core.errors import NubError
from nub_lsp.core.record import Json
from nub_lsp.model.transport import route_through
from nub_lsp.platform.proxies import proxy_for
from nub_lsp.platform.tls import tls_context

_SECONDS = 15.0


class Unreachable(NubError):
    """The server gave no verdict, so trying again may help."""


class SignInRefused(NubError):
    """The server turned the request down."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


class Web(NamedTuple):
    """Uses the same proxy and certificates as the endpoint's own requests."""

    endpoint: Endpoint
    environ: Mapping[str, str]

    def request(self, url: str, *, form: Json | None = None, json: Json | None = None) -> Json:
        """Get a page of JSON, or post to it if there is something to send."""
        server = urlsplit(url).hostname
        try:
            tls = tls_context(self.endpoint.ca_file)
            response = httpx.request(
                "POST" if form or json else "GET",
                url,
                data=form,
                json=json,
                headers={"user-agent": "nub"},
                proxy=route_through(proxy_for(url, self.environ, self.endpoint.proxy), tls),
                verify=tls,
                timeout=_SECONDS,
                trust_env=False,
            )
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, OSError) as error:
            raise Unreachable(f"cannot reach {server} to sign in ({error}); try again") from None
        page = _page(response)
        status = response.status_code
        if response.is_success:
            return page
        if response.is_server_error or status == 429:
            raise Unreachable(f"{server} cannot sign you in now (HTTP {status}); try again")
        code = _error_code(page)
        raise SignInRefused(f"{server} refused the sign-in: {code} (HTTP {status})", code)


def _page(response: httpx.Response) -> Json:
    try:
        page = response.json()
    except ValueError:
        return {}
    return page if isinstance(page, dict) else {}


def _error_code(page: Json) -> str:
    """Leave out the description, which may quote the token."""
    error = page.get("error")
    code = error.get("code") if isinstance(error, dict) else error
    return one_line(str(code or "no reason given"), 60)
