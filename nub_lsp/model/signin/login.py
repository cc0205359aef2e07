"""Logging in and out, as every front end does it."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from nub_lsp.config.endpoint import Endpoint
from nub_lsp.core.errors import NubError, UsageError
from nub_lsp.model.addresses import locate, origin_of
from nub_lsp.model.connect import set_up_providers
from nub_lsp.model.presets import PLAN, PRESETS, Preset
from nub_lsp.model.provider import refuse_subscription_token
from nub_lsp.model.signin import store
from nub_lsp.model.signin.keys import is_one_key
from nub_lsp.model.signin.plan import USAGE_PAGE
from nub_lsp.model.signin.redirect import Dialogue

BROWSER_SIGN_INS = {PLAN: "Continue with ChatGPT", "openrouter": "Continue with OpenRouter"}


class Account(NamedTuple):
    """A provider or configured endpoint that the user can log in to."""

    endpoint: Endpoint
    preset: Preset
    base_url: str
    uses_browser: bool

    @property
    def name(self) -> str:
        """The name that its sign-in is stored under."""
        return PLAN if self.preset.name == PLAN else self.endpoint.name


def provider_names(configured: Sequence[Endpoint]) -> list[str]:
    """List what `nub login` takes, with the sign-ins through the browser first."""
    with_keys = [preset.name for preset in PRESETS.values() if preset.key_variables]
    return list(dict.fromkeys([*BROWSER_SIGN_INS, *with_keys, *(e.name for e in configured)]))


def find_account(name: str, configured: Sequence[Endpoint], environ: Mapping[str, str]) -> Account:
    names = provider_names(configured)
    known = _spelt_as_in(names, name)
    if not known:  # not quoted, as it may be a key in the wrong place
        raise UsageError(f"there is no such provider to log in to; choose from {', '.join(names)}")
    endpoint = next((each for each in configured if each.name == known), Endpoint(name=known))
    if endpoint.api_key or endpoint.api_key_command:
        raise UsageError(f'the configuration gives endpoint "{known}" its key; take that out first')
    preset, url = locate(endpoint, environ)
    uses_browser = False
    if preset.name in BROWSER_SIGN_INS:  # but what the vendor issues is never for a gateway
        _, vendor_url = locate(Endpoint(name=preset.name), environ)
        uses_browser = origin_of(url) == origin_of(vendor_url)
    if preset.name == PLAN and not uses_browser:
        raise UsageError(f'a ChatGPT plan works only at OpenAI; take base_url out of "{known}"')
    return Account(endpoint, preset, url, uses_browser)


async def log_in_with_browser(
    account: Account, environ: Mapping[str, str], dialogue: Dialogue
) -> None:
    from nub_lsp.model.signin import chatgpt, openrouter
    from nub_lsp.model.signin.web import Web

    web = Web(account.endpoint, environ)
    if account.preset.name == PLAN:
        login = await chatgpt.sign_in(origin_of(account.base_url), web, dialogue)
        await asyncio.to_thread(_save, account.name, login)
    else:
        await store_key(account, await openrouter.obtain_key(account.base_url, web, dialogue))


async def store_key(account: Account, pasted: str) -> None:
    """Store a key, which may have been copied with its quotes or its `export NAME=`."""
    key = re.sub(r"(?i)^(export\s+)?\w+_(KEY|TOKEN|BEDROCK) *[=:] *(?=[^=])", "", pasted.strip())
    key = key.strip("'\"").removeprefix("Bearer ")
    if not is_one_key(key):
        raise UsageError("nothing was stored: a key is one word of ASCII; copy it again")
    refuse_subscription_token(key, "that")
    login = store.Login(origin=origin_of(account.base_url), key=key)
    await asyncio.to_thread(_save, account.name, login)


def describe_login(
    account: Account, configured: Sequence[Endpoint], environ: Mapping[str, str]
) -> str:
    """Say that the user is logged in, and what still keeps nub from using that."""
    name = account.endpoint.name
    lines = [f"logged in to {name}"]
    if account.preset.name == PLAN:
        lines.append(f"Its models use your ChatGPT plan; {USAGE_PAGE} shows the limits.")
    if variable := _key_variable_in_use(account.preset, environ):
        lines.append(f"{variable} is set, and is used in place of the stored key.")
    in_use = [endpoint.name for endpoint in configured or set_up_providers(environ)]
    if name not in in_use:
        lines.append(f'To use it, add an [[endpoint]] named "{name}" to your configuration.')
    elif name != in_use[0]:
        lines.append(f"{in_use[0]} is still the default; choose with --model {name}/ or /model.")
    return "\n".join(lines)


async def log_out(name: str, configured: Sequence[Endpoint], environ: Mapping[str, str]) -> str:
    """Remove a sign-in, and return what to tell the user."""
    stored = store.signed_in()
    if known := _spelt_as_in(stored, name):
        endpoint = next((each for each in configured if each.name == known), Endpoint(name=known))
        return await asyncio.to_thread(_remove, endpoint, environ)
    if known := _spelt_as_in(provider_names(configured), name):
        return f"not logged in to {known}"
    raise UsageError(f"name a provider that you are logged in to: {', '.join(stored) or 'none'}")


def _save(name: str, login: store.Login) -> None:
    with store.changing(name):
        store.write_login(name, login)


def _remove(endpoint: Endpoint, environ: Mapping[str, str]) -> str:
    from nub_lsp.model.signin import chatgpt
    from nub_lsp.model.signin.web import Web

    report = f"logged out of {endpoint.name}"
    with store.changing(endpoint.name):
        try:
            login = store.read_login(endpoint.name)
            if login and login.grant:
                chatgpt.revoke(login.grant, Web(endpoint, environ))
        except NubError:
            report += ", but it could not be told; revoke nub's access in your account's settings"
        store.remove_login(endpoint.name)
    return report


def _spelt_as_in(names: Sequence[str], typed: str) -> str | None:
    if typed in names:
        return typed
    return next((name for name in names if name.lower() == typed.strip().lower()), None)


def _key_variable_in_use(preset: Preset, environ: Mapping[str, str]) -> str | None:
    return next((name for name in preset.key_variables if environ.get(name, "").strip()), None)
