"""`nub login` and `nub logout`, and the offer to log in when the chat has no model."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from nub_lsp.agent.api import CurrentSession
from nub_lsp.cli import stdin
from nub_lsp.cli.printer import say
from nub_lsp.config.endpoint import Endpoint
from nub_lsp.core.display import escape_controls
from nub_lsp.core.errors import UsageError
from nub_lsp.model.signin import login, store
from nub_lsp.platform.terminal import echo_off


class TerminalDialogue:
    def show(self, text: str) -> None:
        say(text)

    async def paste(self, request: str) -> str | None:
        if stdin.is_terminal():
            return await stdin.line(f"{request}: ")
        say(f"{request}.")
        return await stdin.piped_line()


async def log_in(name: str | None, endpoints: Sequence[Endpoint]) -> None:
    name = name or await choose_provider(endpoints)
    if not name:
        names = ", ".join(login.provider_names(endpoints))
        raise UsageError(f"name a provider, as in `nub login chatgpt`; there are {names}")
    account = login.find_account(name, endpoints, os.environ)
    if account.uses_browser:
        await login.log_in_with_browser(account, os.environ, TerminalDialogue())
    else:
        await login.store_key(account, await _read_key(account.name))
    print(escape_controls(login.describe_login(account, endpoints, os.environ)))


async def log_out(name: str, session: CurrentSession) -> None:
    endpoints: Sequence[Endpoint] = ()
    with suppress(UsageError):  # a mistake in a file must not keep a secret on the disk
        endpoints = (await session.api.settings.configuration(session.id)).settings.endpoints
    print(escape_controls(await login.log_out(name, endpoints, os.environ)))


async def choose_provider(endpoints: Sequence[Endpoint]) -> str | None:
    """Ask in the terminal. Return None if nobody is there, or they choose none."""
    if not stdin.is_terminal():
        return None
    names = login.provider_names(endpoints)
    signed_in = store.signed_in()
    for number, name in enumerate(names, 1):
        way = login.BROWSER_SIGN_INS.get(name, "paste a key")
        note = " (logged in)" if name in signed_in else ""
        say(f"{number:>3}  {name:<12}{way}{note}")
    answer = await stdin.line("Log in to (a number or a name; Enter leaves): ") or ""
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    return by_number.get(answer.strip(), answer.strip()) or None


async def _read_key(name: str) -> str:
    if not stdin.is_terminal():
        if piped := (await stdin.piped(stdin.PATIENCE_BETWEEN_WRITES)).strip():
            return piped
        raise UsageError(f"no key was given; run `nub login {name}` in a terminal, or pipe one in")
    with echo_off(sys.stdin.fileno()):
        key = await stdin.line(f"Paste the key for {escape_controls(name)} (it is not shown): ")
    return key or ""
