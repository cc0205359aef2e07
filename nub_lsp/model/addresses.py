"""Where an endpoint is, and which provider its name and its address stand for."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from nub_lsp.config.endpoint import ApiName, Endpoint, clean_url
from nub_lsp.core.errors import UsageError
from nub_lsp.model.presets import PLAN, PRESETS, UNKNOWN, Preset

_OPENAI_ORIGIN = r"https://([a-z]+\.)?api\.openai\.com"  # with its regions, such as `eu`
_BEDROCK_ORIGIN = r"https://bedrock-(runtime\.[\w-]+\.amazonaws\.com|mantle\.[\w-]+\.api\.aws)"
_AZURE_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")


def locate(endpoint: Endpoint, environ: Mapping[str, str]) -> tuple[Preset, str]:
    """Return the provider that an endpoint is to be treated as, and its address."""
    named = named_preset(endpoint)
    url = endpoint.base_url or _preset_url(named, endpoint, environ)
    if named.name == "bedrock" and is_bedrock(url):
        return _bedrock_at(url), url
    at_host = host_preset(url)
    if endpoint.preset or not (endpoint.base_url or named.name == "openai"):
        return named, url
    if at_host:
        return at_host, url
    if named.name in ("openai", PLAN, "bedrock"):  # what people call any compatible server
        return UNKNOWN, url
    return named._replace(api="chat", default_model="", hosted=False), url


def host_preset(url: str) -> Preset | None:
    """Return the provider that is known by this address alone."""
    candidates = (preset for preset in PRESETS.values() if preset.name != PLAN)
    return next((preset for preset in candidates if _serves(preset, url)), None)


def origin_of(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}".lower()


def named_preset(endpoint: Endpoint) -> Preset:
    """Return the provider that the endpoint's `preset` or its name stands for."""
    preset = PRESETS.get(re.sub(r"[-_. ]", "", endpoint.preset or endpoint.name).lower())
    if preset is None and (endpoint.preset or not endpoint.base_url):
        problem = "needs a base_url"
        if endpoint.preset:
            problem = f'names no known preset "{endpoint.preset}"'
        presets = ", ".join(PRESETS)
        raise UsageError(f'endpoint "{endpoint.name}" {problem}; the presets are {presets}')
    return preset or UNKNOWN


def with_usual_path(url: str, preset: Preset, api: ApiName) -> str:
    """Complete an address that was given without the provider's usual path."""
    parts = urlsplit(url)
    usual = "/openai/v1" if preset.name == "azure" else urlsplit(preset.base_url).path
    path = parts.path or usual
    if api in ("anthropic", "ollama") and not path.endswith("/v1"):
        path += "/v1"
    return parts._replace(path=path).geturl()


def is_bedrock(url: str) -> bool:
    return bool(re.fullmatch(_BEDROCK_ORIGIN, origin_of(url)))


def _preset_url(preset: Preset, endpoint: Endpoint, environ: Mapping[str, str]) -> str:
    url = environ.get(preset.url_variable, "").strip() or preset.base_url
    if preset.name == "bedrock":
        url = url.replace("REGION", _aws_region(endpoint, environ))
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
    """Tell whether an address is this provider's own."""
    given, known = urlsplit(url), urlsplit(preset.base_url)
    if preset.name == "azure":
        return given.scheme == "https" and (given.hostname or "").endswith(_AZURE_HOSTS)
    if preset.name == "openai":
        return bool(re.fullmatch(_OPENAI_ORIGIN, origin_of(url)))
    if preset.name == "ollama":  # no other program is found on its port
        return given.port == known.port
    return preset.hosted and (given.scheme, given.netloc) == (known.scheme, known.netloc)


def _bedrock_at(url: str) -> Preset:
    """Return the preset for one of Bedrock's addresses, which differ in API and models' names."""
    preset = PRESETS["bedrock"]
    if urlsplit(url).path.startswith("/anthropic"):
        return preset._replace(api="anthropic", default_model="anthropic.claude-sonnet-5")
    if "//bedrock-mantle." in url:
        return preset._replace(default_model=preset.default_model.removeprefix("global."))
    return preset


def _aws_region(endpoint: Endpoint, environ: Mapping[str, str]) -> str:
    region = (environ.get("AWS_REGION") or environ.get("AWS_DEFAULT_REGION", "")).strip().lower()
    if not re.fullmatch(r"[a-z]+(-[a-z]+)+-\d+", region):
        example = "AWS_REGION set to a region such as us-east-1"
        raise UsageError(f'endpoint "{endpoint.name}" needs a base_url, or {example}')
    return region
