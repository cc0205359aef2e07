"""The ways in which a client can have the user sign in."""

import os
import sys

from nub_lsp.acp.params import ClientCapabilities
from nub_lsp.core.errors import UsageError
from nub_lsp.core.record import Json
from nub_lsp.model.signin import login

IN_A_TERMINAL = "Sign in, or paste a key, in a terminal"


def methods(client: ClientCapabilities) -> list[Json]:
    offered: list[Json] = [
        {"id": name, "name": label, "description": "Opens your browser."}
        for name, label in login.BROWSER_SIGN_INS.items()
    ]
    if client.has_terminal_sign_in:
        # Clients from before `type` and `args` look for the whole command in `_meta`.
        whole = {
            "command": sys.executable,
            "args": ["-P", "-m", "nub_lsp", "login"],  # -P: import nothing from the project
            "label": "nub login",
        }
        method = {"id": "terminal", "name": IN_A_TERMINAL, "type": "terminal", "args": ["--login"]}
        offered.append({**method, "_meta": {"terminal-auth": whole}})
    return offered


async def with_browser(method_id: str) -> None:
    if method_id not in login.BROWSER_SIGN_INS:
        raise UsageError(f"sign in with {' or '.join(login.BROWSER_SIGN_INS)}, or run `nub login`")
    account = login.find_account(method_id, (), os.environ)
    await login.log_in_with_browser(account, os.environ, _LogDialogue())


class _LogDialogue:
    """There is no session yet, so the client's log is the only place for the address."""

    def show(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    async def paste(self, request: str) -> str | None:
        raise UsageError("no browser can be opened here; run `nub login` in a terminal")
