"""The commands that log in to a provider and out of it."""

import os
from collections.abc import Sequence
from contextlib import suppress

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.commands.base import Command, choose
from nub_lsp.config.endpoint import Endpoint
from nub_lsp.core.errors import NubError, UsageError
from nub_lsp.core.events import Notice
from nub_lsp.core.prompt import CANCEL, Prompt
from nub_lsp.model.signin import login

_PASTE_A_KEY = "Use an API key"


class ChatDialogue:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent

    def show(self, text: str) -> None:
        self._agent.emit(Notice(text=text))

    async def paste(self, request: str) -> str | None:
        """A code may show in the chat: it works once, and only with this process's verifier."""
        prompt = Prompt(kind="question", title=request, choices=(CANCEL,))
        answer = await self._agent.user.ask(prompt)
        if answer == CANCEL:
            raise NubError("the sign-in was cancelled")
        return answer


async def _login(agent: Agent, name: str) -> str:
    if len(name.split()) > 1:
        raise UsageError(f"/login takes only a provider's name. {_how_to_give_a_key('PROVIDER')}")
    endpoints = (await agent.approved()).settings.endpoints
    if not name:
        if not agent.user.can_answer:
            names = ", ".join(login.provider_names(endpoints))
            raise UsageError(f"name a provider, as in /login chatgpt; there are {names}")
        by_label = {label: each for each, label in login.BROWSER_SIGN_INS.items()}
        choice = await choose(agent, "Sign in", [*by_label, _PASTE_A_KEY])
        if choice not in by_label:
            return _how_to_give_a_key("PROVIDER") if choice else "nothing was changed"
        name = by_label[choice]
    account = login.find_account(name, endpoints, os.environ)
    if not account.uses_browser:
        return _how_to_give_a_key(account.name)
    await login.log_in_with_browser(account, os.environ, ChatDialogue(agent))
    agent.runtime.models.forget()
    return login.describe_login(account, endpoints, os.environ)


async def _logout(agent: Agent, name: str) -> str:
    endpoints: Sequence[Endpoint] = ()
    with suppress(UsageError):  # a mistake in a file must not keep a secret on the disk
        endpoints = (await agent.configuration()).settings.endpoints
    return await login.log_out(name, endpoints, os.environ)


def _how_to_give_a_key(name: str) -> str:
    return f"A chat would show a key, so run `nub login {name}` in a terminal and paste it there."


COMMANDS = (
    Command("/login [PROVIDER]", "sign in with ChatGPT or OpenRouter", _login, is_replaceable=True),
    Command("/logout PROVIDER", "remove a sign-in or a stored key", _logout, is_replaceable=True),
)
