"""From a model's name, the configuration and the environment to a `Model`.

Importing this is cheap: HTTP is loaded only once a model is wanted.
"""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress

from nub_lsp.config.endpoint import Endpoint
from nub_lsp.config.places import logins_folder
from nub_lsp.core.errors import NubError, UsageError
from nub_lsp.core.ports import Model
from nub_lsp.model import catalogue
from nub_lsp.model.presets import PLAN, PRESETS, Preset
from nub_lsp.model.provider import Provider, resolve, secret_settings, secret_values
from nub_lsp.model.signin import store
from nub_lsp.model.signin.keys import used_keys
from nub_lsp.platform.places import USER_CONFIG_NAME

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")

NO_MODEL = f"""\
no model is set up. Do one of these:
  - sign in with a ChatGPT plan, OpenRouter or a key: run `nub login`, or /login in a chat
  - set a provider's key, such as OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY
  - start Ollama, llama.cpp or LM Studio (`nub setup local` prepares Ollama)
  - add an [[endpoint]] to {USER_CONFIG_NAME}
To see nub work without a model, run `nub demo`."""

# These are often set for other programs, so every other key and a local server come first.
_LAST_RESORTS = ("ANTHROPIC_AUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK")
_LIST_SECONDS = 10.0
_SEARCH_SECONDS = 2.0


class NoModelError(UsageError):
    """Nothing is set up, so a front end may offer to sign in."""

    code = "noModel"


async def connect(
    name: str | None,
    endpoints: Sequence[Endpoint],
    environ: Mapping[str, str],
    effort: str | None = None,
) -> Model:
    """Return the model that `name` stands for.

    `name` is ENDPOINT/MODEL, or MODEL on the first endpoint, or None for that one's default.
    """
    if effort and effort not in EFFORTS:
        raise UsageError(f'"{effort}" is no reasoning effort; use one of {", ".join(EFFORTS)}')
    provider, model = await _choose(name or "", endpoints, environ)
    if provider.changing_key:  # now, as it may take longer than a look at the server is given
        await provider.changing_key.key()
    model = model or provider.preset.default_model or await _first_model(provider)

    from nub_lsp.model.remote import RemoteModel

    return RemoteModel(provider, model, effort)


async def list_models(
    endpoints: Sequence[Endpoint], environ: Mapping[str, str], warn: Callable[[str], None]
) -> list[str]:
    """List every ENDPOINT/MODEL that `connect` could reach."""

    async def listed(endpoint: Endpoint) -> list[str]:
        try:
            models = await _models(resolve(endpoint, environ), _LIST_SECONDS)
        except NubError as error:
            warn(str(error))
            return []
        return [f"{endpoint.name}/{model}" for model in models]

    if not endpoints:
        running = [provider.endpoint for provider, _ in await _running_servers(environ)]
        endpoints = [*set_up_providers(environ), *running]
    if not endpoints:
        warn(NO_MODEL)
    return [name for names in await asyncio.gather(*map(listed, endpoints)) for name in names]


def key_variables(endpoints: Sequence[Endpoint]) -> set[str]:
    """Return the names of the environment variables that may hold a key."""
    settings = (setting for endpoint in endpoints for setting in secret_settings(endpoint))
    configured = {setting[4:] for setting in settings if setting.startswith("env:")}
    usual = {variable for preset in PRESETS.values() for variable in preset.key_variables}
    return configured | usual | {"NUB_API_KEY"}


def secrets(endpoints: Sequence[Endpoint], environ: Mapping[str, str]) -> set[str]:
    """Return every key that nub knows of, so that it can be redacted."""
    settings = [setting for endpoint in endpoints for setting in secret_settings(endpoint)]
    settings += [*store.stored_secrets(), *used_keys]
    return secret_values(settings + [f"env:{name}" for name in key_variables(())], environ)


class CurrentSecrets:
    """Looks the keys up anew for each iteration, since a token can be renewed during a turn."""

    def __init__(
        self, endpoints: Sequence[Endpoint], environ: Mapping[str, str], shortest: int
    ) -> None:
        self._known = secrets(endpoints, environ)
        self._shortest = shortest
        self._logins = logins_folder()
        self._logins_read_at = 0  # the folder's time, which each stored sign-in changes

    def __iter__(self) -> Iterator[str]:
        self._known.update(used_keys)
        with suppress(OSError):  # nobody has signed in
            if (changed_at := self._logins.stat().st_mtime_ns) != self._logins_read_at:
                self._logins_read_at = changed_at
                self._known.update(store.stored_secrets())
        return iter([key for key in self._known if len(key) >= self._shortest])


def set_up_providers(environ: Mapping[str, str]) -> list[Endpoint]:
    """List the services that have a key or a sign-in, in the order in which nub prefers them."""
    names = _set_up_for_nub(environ) + _set_up(environ)
    return [Endpoint(name=name) for name in dict.fromkeys(names)]


def _set_up(environ: Mapping[str, str]) -> list[str]:
    """List the hosted presets that have a key or a sign-in."""
    signed_in = store.signed_in()

    def is_set_up(preset: Preset) -> bool:
        keyless = ("OPENAI_BASE_URL",) if preset.name == "openai" else ()
        has_variable = any(environ.get(name, "").strip() for name in preset.key_variables + keyless)
        return has_variable or preset.name in signed_in

    return [preset.name for preset in PRESETS.values() if preset.hosted and is_set_up(preset)]


def _set_up_for_nub(environ: Mapping[str, str]) -> list[str]:
    """List the same, but not those whose only key was probably set for another program."""
    return _set_up({name: value for name, value in environ.items() if name not in _LAST_RESORTS})


async def _choose(
    name: str, configured: Sequence[Endpoint], environ: Mapping[str, str]
) -> tuple[Provider, str]:
    """Return the provider for a model's name, and the name without the provider's prefix."""
    # Beside configured endpoints, presets do not count: `openai/gpt-oss-20b` is then the name
    # of a model, and the user's code must not go to OpenAI for it.
    prefix, _, rest = name.partition("/")
    if configured:
        named = next((endpoint for endpoint in configured if endpoint.name == prefix), None)
        if named and "/" in name:
            return resolve(named, environ), rest
        return resolve(configured[0], environ), name
    if prefix in PRESETS and "/" in name:
        return resolve(Endpoint(name=prefix), environ), rest
    found = set_up_providers(environ)
    makers = []
    if name and not environ.get("OPENAI_BASE_URL"):  # a gateway there may serve any maker's model
        makers = [each for each in found if _offers(each.name, name)]
    if makers or _set_up_for_nub(environ):
        return resolve((makers or found)[0], environ), name
    if servers := await _running_servers(environ):
        return _best_server(servers, name), name
    if found:
        return resolve(found[0], environ), name
    raise NoModelError(NO_MODEL)


def _best_server(servers: list[tuple[Provider, list[str]]], name: str) -> Provider:
    """Return the first server that has this model, else the first that has any, else the first."""
    with_it = [server for server, models in servers if name in models or f"{name}:latest" in models]
    with_any = [server for server, models in servers if models]
    first, _ = servers[0]
    return next(iter(with_it + with_any), first)


def _offers(preset: str, model: str) -> bool:
    """Tell whether a preset has a model. A plan has OpenAI's, so they lead to no paid key."""
    return catalogue.lists("openai" if preset == PLAN else preset, model)


async def _running_servers(environ: Mapping[str, str]) -> list[tuple[Provider, list[str]]]:
    """Return the local servers that answer, each with its models."""

    async def look(name: str) -> tuple[Provider, list[str]] | None:
        provider = resolve(Endpoint(name=name), environ)
        try:
            return provider, await _models(provider, _SEARCH_SECONDS)
        except NubError:
            return None

    answers = await asyncio.gather(*map(look, ("ollama", "llamacpp", "lmstudio")))
    return [answer for answer in answers if answer]


async def _first_model(provider: Provider) -> str:
    from nub_lsp.model.listing import first_usable

    if provider.preset.name == PLAN and (offered := await _models(provider, _LIST_SECONDS)):
        return offered[0]
    if provider.preset.name != "azure" and (model := await first_usable(provider, _LIST_SECONDS)):
        return model
    remedy = "run `nub setup local`" if provider.api == "ollama" else "load one there"
    raise UsageError(
        f'endpoint "{provider.name}" lists no model to choose: {remedy}, '
        f"or name one with --model {provider.name}/MODEL"
    )


async def _models(provider: Provider, seconds: float) -> list[str]:
    from nub_lsp.model.listing import model_names

    return await model_names(provider, seconds)
