"""OpenRouter's sign-in, which ends in an ordinary API key."""

import asyncio
import secrets
from urllib.parse import urlencode

from nub_lsp.core.errors import NubError
from nub_lsp.model.addresses import origin_of
from nub_lsp.model.signin.redirect import Dialogue, Redirect, pkce_pair
from nub_lsp.model.signin.web import SignInRefused, Web
from nub_lsp.platform.browser import has_browser


async def obtain_key(base_url: str, web: Web, dialogue: Dialogue) -> str:
    verifier, challenge = pkce_pair()
    path = f"/callback/{secrets.token_urlsafe(16)}"  # stands in for `state`, which it lacks
    async with Redirect(path) as redirect:
        if has_browser(web.environ):
            query = {"callback_url": f"http://localhost:{redirect.port}{path}"}
        else:
            query = {"key_label": "nub"}  # the page then shows a code to paste
        url = f"{origin_of(base_url)}/auth?{urlencode(query | challenge)}"
        fields = await redirect.visit(url, dialogue, web.environ)
    proof = {"code": fields["code"], "code_verifier": verifier, "code_challenge_method": "S256"}
    try:
        page = await asyncio.to_thread(web.request, f"{base_url}/auth/keys", json=proof)
    except SignInRefused as error:
        raise NubError(f"{error}; the code is wrong or too old, so sign in again") from None
    if not isinstance(key := page.get("key"), str):
        raise NubError("OpenRouter sent no key; sign in again")
    return key
