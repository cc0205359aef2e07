"""Makes the requests to one provider, and turns httpx's exceptions into Failure."""

import asyncio
import json
import math
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from pydantic_core import to_json
from socksio import SOCKSError

from nub_lsp.core.display import one_line
from nub_lsp.core.errors import UsageError
from nub_lsp.core.record import Json, encodable
from nub_lsp.model.faults import Failure, classify
from nub_lsp.model.framing import DONE, MAX_EVENT_BYTES, Frames, Garbled, Oversized
from nub_lsp.model.presets import PLAN
from nub_lsp.model.provider import Provider
from nub_lsp.model.signin import plan
from nub_lsp.platform.proxies import PROXY_FORMS, proxy_for
from nub_lsp.platform.startup import as_if_missing
from nub_lsp.platform.tls import is_untrusted

# httpx loads its optional command line unless one of these is missing, which slows the start.
with as_if_missing("click", "pygments", "rich"):
    import httpx

from nub_lsp.model.transport import transport_to

_CONNECT_SECONDS = 10.0
_UNBROKEN_SECONDS = 0.0007  # then an editor's requests get their turn


class Http:
    """One provider's connections, with its key, proxy and certificates."""

    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        proxy = proxy_for(provider.base_url, provider.environ, provider.endpoint.proxy)
        self._url = cache(lambda path: httpx.URL(provider.url(path)))  # parsing one is slow
        try:
            self._client = httpx.AsyncClient(
                headers={"content-type": "application/json", "user-agent": "nub"}
                | provider.headers(),
                timeout=httpx.Timeout(provider.endpoint.timeout, connect=_CONNECT_SECONDS),
                transport=transport_to(provider.base_url, proxy, provider.endpoint.ca_file),
                auth=_auth_of(provider),
                trust_env=False,
            )
        except (ValueError, httpx.InvalidURL):
            raise UsageError(
                f'the proxy for endpoint "{provider.name}" must be {PROXY_FORMS}'
            ) from None
        self._route = provider.address + (" through the proxy" if proxy else "")

    async def stream(self, path: str, body: Json) -> AsyncGenerator[Json]:
        """Yield the events of a streamed answer. Raise Failure, also for an error among them."""
        if self._provider.preset.name == PLAN:
            body = plan.within_limits(body)
        with self._translated():
            request = self._client.build_request("POST", self._url(path), content=_encode(body))
            response = await self._client.send(request, stream=True)
            try:
                await self._check(response)
                frames = Frames()
                since = time.monotonic()
                async for chunk in response.aiter_bytes():
                    for event in frames.feed(chunk):
                        yield self._unless_error(event)
                        if time.monotonic() - since > _UNBROKEN_SECONDS:
                            await asyncio.sleep(0)
                            since = time.monotonic()
                    if frames.is_done:
                        yield DONE
                for event in frames.end():
                    yield self._unless_error(event)
                if frames.is_done:
                    yield DONE
            finally:
                await response.aclose()
                del response.stream  # it points back, and the cycle would keep the whole request

    async def fetch(self, path: str, seconds: float, **body: object) -> Any:
        """Return a page of JSON, or raise Failure. With a `body`, the request is a POST."""
        with self._translated(seconds):
            response = await self._request(path, seconds, body)
            await self._check(response)
            try:
                return response.json()
            except ValueError:
                raise Garbled(response.text) from None

    async def peek(self, path: str, seconds: float, **body: object) -> Json:
        """Return a page that the server may well not have, or an empty one."""
        try:
            with self._translated(seconds):
                response = await self._request(path, seconds, body)
            page = response.json() if response.is_success else None
        except (Failure, ValueError):
            return {}
        return page if isinstance(page, dict) and "error" not in page else {}

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _request(self, path: str, seconds: float, body: Json) -> httpx.Response:
        method = "POST" if body else "GET"
        content = _encode(body) if body else None
        async with asyncio.timeout(seconds):
            return await self._client.request(method, self._url(path), content=content)

    async def _check(self, response: httpx.Response) -> None:
        if not response.is_success:
            await response.aread()
            plan.raise_own_error(self._provider, response.text)
            raise classify(self._provider, response.status_code, response.text, response.headers)
        if "text/html" in response.headers.get("content-type", ""):
            raise self._failure(f"{self._route} is a web page, not a model's API; check base_url")

    def _unless_error(self, event: Json) -> Json:
        if event.get("type") in ("error", "response.failed"):
            failed = event.get("response")
            error = failed.get("error") if isinstance(failed, dict) else event
            plan.raise_own_error(self._provider, json.dumps(error))
        if event.get("error") or "error" in (event.get("type"), event.get("object")):
            raise classify(self._provider, None, json.dumps(event), {})
        return event

    @contextmanager
    def _translated(self, seconds: float | None = None) -> Iterator[None]:
        """Turn each error of the connection into a Failure that says whether to retry."""
        try:
            yield
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, SOCKSError) as error:
            if is_untrusted(error):
                remedy = "for a private CA, set ca_file on the endpoint"
                raise self._failure(f"{self._route} is not trusted ({error}); {remedy}") from None
            reason = f"cannot connect to {self._route} ({str(error) or 'timed out'})"
            remedy = "check that the server is running and that its address is right"
            raise self._failure(f"{reason}; {remedy}", retries=2) from None
        except (httpx.TimeoutException, TimeoutError):
            silence = (
                f"{self._route} was silent for {seconds or self._provider.endpoint.timeout:g} s"
            )
            remedy = "" if seconds else "; if it needs longer, raise timeout on the endpoint"
            raise self._failure(silence + remedy, retries=2) from None
        except (httpx.InvalidURL, httpx.LocalProtocolError, UnicodeError) as error:
            reason = f"cannot make a request ({type(error).__name__})"
            raise self._failure(f"{reason}; check base_url and headers") from None
        except (httpx.HTTPError, OSError) as error:
            reason = f"the connection broke ({str(error) or type(error).__name__})"
            raise self._failure(reason, retries=math.inf) from None
        except Oversized:
            size = f"over {MAX_EVENT_BYTES >> 20} MiB"
            raise self._failure(f"one event of the answer is {size}; check base_url") from None
        except Garbled as error:
            text = one_line(self._provider.redact(str(error)), 200)
            raise self._failure(f"the answer is not valid JSON: {text}", retries=math.inf) from None

    def _failure(self, reason: str, retries: float = 0) -> Failure:
        message = self._provider.redact(f"{self._provider.name}: {reason}")
        return Failure(message, "rejected" if retries == 0 else "passing", retries=retries)


def _auth_of(provider: Provider) -> httpx.Auth | None:
    """Return what renews the provider's key, or None if the key never changes."""
    if provider.changing_key is None:
        return None
    from nub_lsp.model.signin.auth import RenewingAuth

    return RenewingAuth(provider, provider.changing_key)


def _encode(body: Json) -> bytes:
    try:
        return to_json(body)  # several times as quick, and the whole history is in every request
    except ValueError:  # a lone surrogate
        return encodable(json.dumps(body, ensure_ascii=False, separators=(",", ":"))).encode()
