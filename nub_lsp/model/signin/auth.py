"""Puts a changing key on each request, and tries once more with a new key after a 401."""

from collections.abc import AsyncGenerator

import httpx

from nub_lsp.core.errors import NubError
from nub_lsp.model.faults import Failure
from nub_lsp.model.provider import Provider
from nub_lsp.model.signin.keys import KeySource
from nub_lsp.model.signin.web import Unreachable


class RenewingAuth(httpx.Auth):
    def __init__(self, provider: Provider, source: KeySource) -> None:
        self._provider = provider
        self._source = source

    async def async_auth_flow(
        self, request: httpx.Request
    ) -> AsyncGenerator[httpx.Request, httpx.Response]:
        key = await self._key(refused=None)
        request.headers.update(self._provider.headers(key))
        response = yield request
        if response.status_code != 401:
            return
        new_key = await self._key(refused=key)
        if new_key != key:
            request.headers.update(self._provider.headers(new_key))
            yield request

    async def _key(self, refused: str | None) -> str:
        try:
            return await self._source.key(refused)
        except Unreachable as error:
            raise Failure(str(error), "passing", retries=2) from None
        except NubError as error:
            raise Failure(str(error), "authentication") from None
