"""An `[[endpoint]]` completed from its preset and the environment."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from nub_lsp.config.endpoint import ApiName, Endpoint, clean_url
from nub_lsp.core.errors import UsageError
from nub_lsp.model.presets import PRESETS, UNKNOWN, Preset

_SECRET_HEADER = re.compile("auth|key|token|secret|cookie", re.IGNORECASE)
_PLACEHOLDER = re.compile(r".{0,7}|lm-studio|not[-_]needed|anything|placeholder", re.IGNORECASE)
_AZURE_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")


@dataclass(frozen=True)
class Provider:
    endpoint: Endpoint
    preset: Preset
    api: ApiName
    base_url: str = field(repr=False)
    key: str = field(repr=False)
    key_source: str  # where to tell the user to look
    environ: Mapping[str, str] = field(repr=False)

    @property
    def name(self) -> str:
        return self.endpoint.name

    @property
    def address(self) -> str:
        """The base URL without its password and query, for messages."""
        parts = urlsplit(self.base_url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @property
    def is_on_this_machine(self) -> bool:
        return bool(
            re.fullmatch(r"localhost|::1|127[.\d]+", urlsplit(self.base_url).hostname or "")
        )

    def url(self, path: str) -> str:
        """`models` is under the base URL; `/props` is beside its `/v1`."""
        parts = urlsplit(self.base_url)
        base = parts.path.removesuffix("/v1") if path.startswith("/") else f"{parts.path}/"
        return parts._replace(path=base + path).geturl()

    def headers(self) -> dict[str, str]:
        headers = {"anthropic-version": "2023-06-01"} if self.api == "anthropic" else {}
        if self.key and self.api == "anthropic":
            headers["x-api-key"] = self.key
        elif self.key and self.preset.name == "azure":
            headers["api-key"] = self.key
        elif self.key:
            headers["authorization"] = f"Bearer {self.key}"
        for name, value in self.endpoint.headers.items():
            headers[name.lower()] = _read(value, f"header {name}", self.endpoint, self.environ)
        return headers

    def redact(self, text: str) -> str:
        """Servers quote the key that they refuse."""
        for secret in secret_values([self.key, *secret_settings(self.endpoint)], self.environ):
            text = text.replace(secret, "[redacted]")
        return text


def resolve(endpoint: Endpoint, environ: Mapping[str, str]) -> Provider:
    named = _named_preset(endpoint)
    url = endpoint.base_url or _preset_url(named, endpoint, environ)
    at_host = next((preset for preset in PRESETS.values() if _serves(preset, url)), None)
    if endpoint.preset or not (endpoint.base_url or named.name == "openai"):
        preset = named
    elif at_host:
        preset = at_host
    elif named.name == "openai":  # what people call any compatible server
        preset = UNKNOWN
    else:
        preset = named._replace(api="chat", default_model="", hosted=False)
    api = endpoint.api or preset.api
    if "/openai/deployments/" in url and not endpoint.api:  # Azure's older form
        api = "chat"
    # A preset's key goes only where the preset or the user's own environment sends it.
    key_owner = (at_host or UNKNOWN) if endpoint.base_url else named
    key, source = _key(endpoint, key_owner, environ, needed=bool(at_host and at_host.hosted))
    return Provider(endpoint, preset, api, _with_path(url, preset, api), key, source, environ)


def secret_settings(endpoint: Endpoint) -> Iterator[str]:
    """Each is `env:NAME` or the secret itself."""
    if endpoint.api_key:
        yield endpoint.api_key
    for name, value in endpoint.headers.items():
        if _SECRET_HEADER.search(name) or value.startswith("env:"):
            yield value


def secret_values(settings: list[str], environ: Mapping[str, str]) -> set[str]:
    """Without the stand-ins that local servers take, which are also ordinary words."""
    values = (environ.get(s[4:], "") if s.startswith("env:") else s for s in settings)
    keys = (value.strip().removeprefix("Bearer ") for value in values)
    return {key for key in keys if not _PLACEHOLDER.fullmatch(key)}


def _named_preset(endpoint: Endpoint) -> Preset:
    preset = PRESETS.get(re.sub(r"[-_. ]", "", endpoint.preset or endpoint.name).lower())
    if preset is None and (endpoint.preset or not endpoint.base_url):
        problem = f'names no known preset "{endpoint.preset}"' if endpoint.preset else ""
        raise UsageError(
            f'endpoint "{endpoint.name}" {problem or "needs a base_url"}; '
            f"the presets are {', '.join(PRESETS)}"
        )
    return preset or UNKNOWN


def _preset_url(preset: Preset, endpoint: Endpoint, environ: Mapping[str, str]) -> str:
    url = environ.get(preset.url_variable, "").strip() or preset.base_url
    if not url:
        raise UsageError(f'endpoint "{endpoint.name}" needs a base_url, or {preset.url_variable}')
    try:
        if not preset.hosted and "://" not in url:  # HOST, HOST:PORT or :PORT, as Ollama takes
            parts, usual = urlsplit(f"//{url}"), urlsplit(preset.base_url)
            host = parts.netloc if parts.hostname else f"{usual.hostname}{parts.netloc}"
            url = f"http://{host}" if parts.port else f"http://{host}:{usual.port}"
        return clean_url(url.replace("//0.0.0.0", "//127.0.0.1"))
    except ValueError as error:
        raise UsageError(f"{preset.url_variable} is not a usable address: {error}") from None


def _serves(preset: Preset, url: str) -> bool:
    given, known = urlsplit(url), urlsplit(preset.base_url)
    if preset.name == "azure":
        return given.scheme == "https" and (given.hostname or "").endswith(_AZURE_HOSTS)
    if preset.name == "ollama":  # no other program is found on its port
        return given.port == known.port
    return preset.hosted and (given.scheme, given.netloc) == (known.scheme, known.netloc)


def _with_path(url: str, preset: Preset, api: ApiName) -> str:
    """Complete an address that was given without the provider's usual path."""
    parts = urlsplit(url)
    usual = "/openai/v1" if preset.name == "azure" else urlsplit(preset.base_url).path
    path = parts.path or usual
    if api in ("anthropic", "ollama") and not path.endswith("/v1"):
        path += "/v1"
    return parts._replace(path=path).geturl()


def _key(
    endpoint: Endpoint, preset: Preset, environ: Mapping[str, str], needed: bool
) -> tuple[str, str]:
    if setting := endpoint.api_key:
        source = setting[4:] if setting.startswith("env:") else "api_key"
        return _read(setting, "key", endpoint, environ), source
    for variable in preset.key_variables:
        if environ.get(variable, "").strip():
            return _read(f"env:{variable}", "key", endpoint, environ), variable
    source = next(iter(preset.key_variables), "api_key")
    if needed and not any(secret_settings(endpoint)):
        raise UsageError(f'endpoint "{endpoint.name}" needs a key: set {source}')
    return "", source


def _read(setting: str, what: str, endpoint: Endpoint, environ: Mapping[str, str]) -> str:
    where = f'the {what} of endpoint "{endpoint.name}"'
    value = setting.strip()
    if setting.startswith("env:") and not (value := environ.get(setting[4:], "").strip()):
        if not re.fullmatch(r"[A-Z0-9_]+|[a-z_]+", setting[4:]):  # it may be the key itself
            raise UsageError(f"{where} names no variable that is set; a key itself takes no env:")
        raise UsageError(f"{setting[4:]} is not set in nub's environment; it should hold {where}")
    if not (value.isascii() and value.isprintable()):
        raise UsageError(f"{where} holds a line break or a non-ASCII character; copy it again")
    return value
