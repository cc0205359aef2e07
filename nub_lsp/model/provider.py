"""An `[[endpoint]]` completed from its preset and the environment."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from nub_lsp.config.endpoint import ApiName, Endpoint
from nub_lsp.core.errors import UsageError
from nub_lsp.model.addresses import (
    host_preset,
    is_bedrock,
    locate,
    named_preset,
    origin_of,
    with_usual_path,
)
from nub_lsp.model.presets import PLAN, UNKNOWN, Preset
from nub_lsp.model.signin import store
from nub_lsp.model.signin.keys import CommandKey, KeySource, StoredKey, used_keys

_SECRET_HEADER = re.compile("auth|key|token|secret|cookie", re.IGNORECASE)
_PLACEHOLDER = re.compile(r".{0,7}|lm-studio|not[-_]needed|anything|placeholder", re.IGNORECASE)
_GATEWAY_TOKEN = "ANTHROPIC_AUTH_TOKEN"
_SUBSCRIPTION_PREFIX = "sk-ant-oat"


@dataclass(frozen=True)
class Provider:
    endpoint: Endpoint
    preset: Preset
    api: ApiName
    base_url: str = field(repr=False)
    key: str = field(repr=False)
    key_source: str  # where to tell the user to look
    environ: Mapping[str, str] = field(repr=False)
    changing_key: KeySource | None = field(default=None, repr=False)  # asked for each request

    @property
    def name(self) -> str:
        return self.endpoint.name

    @property
    def address(self) -> str:
        """Return the base URL without its password and query, for messages."""
        parts = urlsplit(self.base_url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @property
    def is_on_this_machine(self) -> bool:
        from nub_lsp.platform.proxies import is_this_machine

        return is_this_machine(urlsplit(self.base_url).hostname or "")

    def url(self, path: str) -> str:
        """Return a path's URL: `models` is under the base URL, and `/props` beside its `/v1`."""
        parts = urlsplit(self.base_url)
        base = parts.path.removesuffix("/v1") if path.startswith("/") else f"{parts.path}/"
        return parts._replace(path=base + path).geturl()

    def headers(self, key: str | None = None) -> dict[str, str]:
        """Return the headers of a request. `key` is the latest from `changing_key`."""
        headers = {"anthropic-version": "2023-06-01"} if self.api == "anthropic" else {}
        if key := key or self.key:
            headers |= self._key_headers(key)
        for name, value in self.endpoint.headers.items():
            headers[name.lower()] = _read(value, f"header {name}", self.endpoint, self.environ)
        return headers

    def redact(self, text: str) -> str:
        """Take the keys out of a text, since servers quote the key that they refuse."""
        settings = [self.key, f"env:{_GATEWAY_TOKEN}", *used_keys, *secret_settings(self.endpoint)]
        for secret in secret_values(settings, self.environ):
            text = text.replace(secret, "[redacted]")
        return text

    def _key_headers(self, key: str) -> dict[str, str]:
        bearer = {"authorization": f"Bearer {key}"}
        is_from_command = bool(self.endpoint.api_key_command)
        if self.key_source == _GATEWAY_TOKEN or (is_from_command and self.preset.name == "azure"):
            return bearer
        if self.api != "anthropic":
            return {"api-key": key} if self.preset.name == "azure" else bearer
        headers = {"x-api-key": key}
        if host_preset(self.base_url) or self.preset.name == "bedrock":
            return headers
        if is_from_command:  # gateways differ in which of the two they read
            return headers | bearer
        is_from_environment = self.key_source == "ANTHROPIC_API_KEY" and not self.endpoint.api_key
        token = self.environ.get(_GATEWAY_TOKEN, "").strip()
        if is_from_environment and token and not token.startswith(_SUBSCRIPTION_PREFIX):
            token = _read(f"env:{_GATEWAY_TOKEN}", "key", self.endpoint, self.environ)
            headers["authorization"] = f"Bearer {token}"  # both, as Anthropic's SDK sends them
        return headers


class _Key(NamedTuple):
    fixed: str
    source: str
    changing: KeySource | None = None


def resolve(endpoint: Endpoint, environ: Mapping[str, str]) -> Provider:
    """Complete an endpoint with its address, API and key."""
    preset, url = locate(endpoint, environ)
    api = endpoint.api or preset.api
    if "/openai/deployments/" in url and not endpoint.api:  # Azure's older form
        api = "chat"
    key = _key(endpoint, preset, url, environ)
    base_url = with_usual_path(url, preset, api)
    return Provider(endpoint, preset, api, base_url, key.fixed, key.source, environ, key.changing)


def refuse_subscription_token(key: str, holder: str) -> None:
    if key.startswith(_SUBSCRIPTION_PREFIX):
        raise UsageError(
            f"{holder} is the token of a Claude subscription, which Anthropic allows only in its "
            "own apps; use an API key from its console"
        )


def secret_settings(endpoint: Endpoint) -> Iterator[str]:
    """Yield the endpoint's settings that hold a secret, as `env:NAME` or the secret itself."""
    if endpoint.api_key:
        yield endpoint.api_key
    for name, value in endpoint.headers.items():
        if _SECRET_HEADER.search(name) or value.startswith("env:"):
            yield value


def secret_values(settings: list[str], environ: Mapping[str, str]) -> set[str]:
    """Return the secrets behind such settings, but not placeholders, which are common words."""
    values = (environ.get(s[4:], "") if s.startswith("env:") else s for s in settings)
    keys = (value.strip().removeprefix("Bearer ") for value in values)
    return {key for key in keys if not _PLACEHOLDER.fullmatch(key)}


def _key(endpoint: Endpoint, preset: Preset, url: str, environ: Mapping[str, str]) -> _Key:
    """Find the key: in the configuration, else in the environment, else in a stored sign-in."""
    if setting := endpoint.api_key:
        source = setting[4:] if setting.startswith("env:") else "api_key"
        return _Key(_read(setting, "key", endpoint, environ), source)
    if command := endpoint.api_key_command:
        return _Key("", "api_key_command", CommandKey(endpoint.name, command, environ))

    # A preset's key goes only where the preset or the user's own environment sends it.
    is_at_own_host = preset.name == PLAN or (preset.name == "bedrock" and is_bedrock(url))
    at_host = preset if is_at_own_host else host_preset(url)
    owner = (at_host or UNKNOWN) if endpoint.base_url else named_preset(endpoint)
    for variable in owner.key_variables:
        if environ.get(variable, "").strip():
            key = _read(f"env:{variable}", "key", endpoint, environ)
            if variable == _GATEWAY_TOKEN:
                refuse_subscription_token(key, variable)
            return _Key(key, variable)

    names = [PLAN] if owner.name == PLAN else [endpoint.name, owner.name]
    for name in filter(None, names):
        login = store.read_login(name)
        if login and login.origin == origin_of(url) and (owner.name == PLAN or not login.grant):
            stored = StoredKey(name, login.origin, endpoint, environ)
            return _Key(login.key, f"the stored sign-in (`nub login {name}` replaces it)", stored)

    if owner.name == PLAN:
        raise UsageError(f"you are not signed in to ChatGPT: run `nub login {PLAN}`, or /login")
    source = next(iter(owner.key_variables), "api_key")
    if at_host and at_host.hosted and not any(secret_settings(endpoint)):
        remedy = f"set {source}, or run `nub login {endpoint.name}`"
        raise UsageError(f'endpoint "{endpoint.name}" needs a key: {remedy}')
    return _Key("", source)


def _read(setting: str, what: str, endpoint: Endpoint, environ: Mapping[str, str]) -> str:
    """Return a setting's value, from the environment if it is `env:NAME`."""
    where = f'the {what} of endpoint "{endpoint.name}"'
    value = setting.strip()
    if setting.startswith("env:") and not (value := environ.get(setting[4:], "").strip()):
        if not re.fullmatch(r"[A-Z0-9_]+|[a-z_]+", setting[4:]):  # it may be the key itself
            raise UsageError(f"{where} names no variable that is set; a key itself takes no env:")
        raise UsageError(f"{setting[4:]} is not set in nub's environment; it should hold {where}")
    if not (value.isascii() and value.isprintable()):
        raise UsageError(f"{where} holds a line break or a non-ASCII character; copy it again")
    return value
