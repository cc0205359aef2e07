"""Sign in with ChatGPT: OpenID Connect, with a client that the first sign-in registers."""

import asyncio
import secrets
import time
import uuid
from urllib.parse import urlencode

from pydantic import BaseModel, ValidationError

from nub_lsp.core.errors import NubError
from nub_lsp.core.record import Json
from nub_lsp.model.presets import PLAN, PRESETS
from nub_lsp.model.signin import store
from nub_lsp.model.signin.redirect import Dialogue, Redirect, pkce_pair
from nub_lsp.model.signin.web import SignInRefused, Unreachable, Web

_ISSUER = "https://auth.openai.com"
_RESOURCE = PRESETS[PLAN].base_url
_PLAN_SCOPE = "chatgpt.tokens.use.direct"
_SCOPE = f"openid profile email offline_access resource.invoke {_PLAN_SCOPE}"
_CALLBACK = "/auth/callback"
_CLOCK_LEEWAY = 300  # seconds


class _Discovery(BaseModel):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    revocation_endpoint: str = ""


class _Tokens(BaseModel):
    access_token: str
    refresh_token: str = ""
    id_token: str = ""
    expires_in: float = 3600
    scope: str = _SCOPE  # OAuth leaves it out when all that was asked for is granted


async def sign_in(origin: str, web: Web, dialogue: Dialogue) -> store.Login:
    """Return tokens for the API at `origin`, once the user has agreed in the browser."""
    issuer = web.environ.get("NUB_CHATGPT_ISSUER") or _ISSUER
    server = await asyncio.to_thread(_discover, issuer, web)
    registration = await asyncio.to_thread(_register)
    verifier, challenge = pkce_pair()
    state, nonce = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
    async with Redirect(_CALLBACK, state) as redirect:
        redirect_uri = f"http://127.0.0.1:{redirect.port}{_CALLBACK}"  # `localhost` is refused
        shared = {"redirect_uri": redirect_uri, "resource": _RESOURCE}
        query = {"response_type": "code", "scope": _SCOPE, "state": state, "nonce": nonce}
        query |= _identity(registration) | shared | challenge
        url = f"{server.authorization_endpoint}?{urlencode(query)}"
        fields = await redirect.visit(url, dialogue, web.environ)

    client_id = fields.get("client_id") or registration.client_id
    if not client_id:
        raise NubError("ChatGPT did not register nub as a client; sign in again")
    proof = {"client_id": client_id, "code": fields["code"], "code_verifier": verifier}
    form = {"grant_type": "authorization_code"} | proof | shared
    tokens = await asyncio.to_thread(_request_tokens, server.token_endpoint, form, web)
    await asyncio.to_thread(_verify, tokens.id_token, server, client_id, nonce, web)
    await asyncio.to_thread(_register, client_id)
    if _PLAN_SCOPE not in tokens.scope.split():
        raise NubError(
            "this account did not let nub use its plan. That needs ChatGPT Plus or Pro, and your "
            "consent on the sign-in page; `nub login openai` stores an API key instead"
        )
    grant = store.Renewal(
        issuer=issuer,
        token_endpoint=server.token_endpoint,
        client_id=client_id,
        refresh_token=tokens.refresh_token,
        expires_at=time.time() + tokens.expires_in,
    )
    return store.Login(origin=origin, key=tokens.access_token, grant=grant)


def renew(stale: store.Login, web: Web) -> store.Login | None:
    """Replace tokens that have expired or were refused. Return None after a logout.

    A refresh token works once, and a second use ends the sign-in. So the file is read again
    under the lock, and what another nub has put there meanwhile is taken as it is.
    """
    with store.changing(PLAN):
        login = store.read_login(PLAN)
        if not (login and login.grant) or login != stale:
            return login
        grant = login.grant
        form = {
            "grant_type": "refresh_token",
            "client_id": grant.client_id,
            "refresh_token": grant.refresh_token,
            "resource": _RESOURCE,
        }
        try:
            tokens = _request_tokens(grant.token_endpoint, form, web)
        except SignInRefused as error:
            # The file stays, or the next nub would go on with a paid key from the environment.
            remedy = f"sign in again with `nub login {PLAN}` or /login"
            raise NubError(f"{PLAN}: your sign-in has ended ({error.code}); {remedy}") from None
        changes = {
            "refresh_token": tokens.refresh_token or grant.refresh_token,
            "expires_at": time.time() + tokens.expires_in,
        }
        renewed = store.Login(
            origin=login.origin, key=tokens.access_token, grant=grant.model_copy(update=changes)
        )
        store.write_login(PLAN, renewed)
        return renewed


def revoke(grant: store.Renewal, web: Web) -> None:
    form = {
        "token": grant.refresh_token,
        "token_type_hint": "refresh_token",
        "client_id": grant.client_id,
    }
    web.request(_discover(grant.issuer, web).revocation_endpoint, form=form)


def _discover(issuer: str, web: Web) -> _Discovery:
    page = web.request(f"{issuer.rstrip('/')}/.well-known/openid-configuration")
    try:
        return _Discovery.model_validate(page)
    except ValidationError:
        raise Unreachable(f"{issuer} did not say where to sign in; try again") from None


def _register(client_id: str | None = None) -> store.Registration:
    """Keep the installation's id, which is made on first use, and the client issued to it."""
    with store.changing(PLAN):
        known = store.read_registration() or store.Registration(host_id=uuid.uuid4().urn)
        registration = known.model_copy(update={"client_id": client_id or known.client_id})
        store.write_registration(registration)
        return registration


def _identity(registration: store.Registration) -> dict[str, str]:
    host = {"ext_agent_host_id": registration.host_id}
    if registration.client_id:
        return host | {"client_id": registration.client_id}
    return host | {"client_id": "dynamic_agent_client", "agent_name_hint": "nub"}


def _request_tokens(url: str, form: Json, web: Web) -> _Tokens:
    try:
        return _Tokens.model_validate(web.request(url, form=form))
    except ValidationError:
        raise Unreachable("ChatGPT's sign-in server sent no token; try again") from None


def _verify(id_token: str, server: _Discovery, client_id: str, nonce: str, web: Web) -> None:
    """Check that the issuer made this token for this very sign-in."""
    import jwt

    try:
        keys = jwt.PyJWKSet.from_dict(web.request(server.jwks_uri))
        key_id = jwt.get_unverified_header(id_token).get("kid")
        claims = jwt.decode(
            id_token,
            keys[key_id] if key_id else keys.keys[0],
            algorithms=["RS256"],
            audience=client_id,
            issuer=server.issuer,
            leeway=_CLOCK_LEEWAY,
            options={"require": ["exp", "sub"]},
        )
        if claims.get("nonce") != nonce:
            raise jwt.InvalidTokenError("it belongs to another sign-in")
    except (jwt.PyJWTError, KeyError) as error:
        remedy = "check this machine's clock, and sign in again"
        raise NubError(f"ChatGPT's ID token is not valid ({error}); {remedy}") from None
