"""An authorisation server on loopback that plays ChatGPT's and OpenRouter's, and their user."""

import base64
import hashlib
import json
import secrets
import threading
import time
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

RESOURCE = "https://api.openai.com/v1"


@cache
def signing_key(owner):
    return rsa.generate_private_key(65537, 2048)


def fields_of(url):
    return dict(parse_qsl(urlsplit(url).query))


class AuthorisationServer:
    """A code works once. So does a refresh token, whose second use ends the sign-in."""

    def __init__(self):
        self.visits, self.access_tokens, self.revoked = [], [], []
        self.refresh_token = None  # the one that is valid
        self.renewals = 0
        self.lifetime = 3600
        self.signer = "issuer"
        self.claims, self.reply = {}, {}  # changes to the ID token, and to the reply that holds it
        self.is_down = False
        self.while_renewing = lambda: None
        self._codes = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.answer = self._answer
        self.origin = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def agree(self, url):
        """Consent on the page at `url`. Return where the browser goes next, or the code shown."""
        assert url.startswith(self.origin)
        self.visits.append(asked := fields_of(url))
        assert asked["code_challenge_method"] == "S256"
        code = secrets.token_hex(8)
        self._codes[code] = asked
        if "redirect_uri" not in asked:  # OpenRouter
            return f"{asked['callback_url']}?code={code}" if "callback_url" in asked else code
        assert asked["redirect_uri"].startswith("http://127.0.0.1:")
        assert (asked["response_type"], asked["resource"]) == ("code", RESOURCE)
        answer = {"code": code, "state": asked["state"], "client_id": "oaiapp_1"}
        return f"{asked['redirect_uri']}?{urlencode(answer)}"

    def _answer(self, path, form):
        if self.is_down:
            return 503, {}
        match path, form.get("grant_type"):
            case "/.well-known/openid-configuration", _:
                pages = ("authorization_endpoint", "token_endpoint", "revocation_endpoint")
                addresses = {name: f"{self.origin}/{name}" for name in (*pages, "jwks_uri")}
                return 200, {"issuer": self.origin, **addresses}
            case "/jwks_uri", _:
                public = signing_key("issuer").public_key()
                key = jwt.algorithms.RSAAlgorithm.to_jwk(public, as_dict=True)
                return 200, {"keys": [key | {"kid": "1", "alg": "RS256"}]}
            case "/token_endpoint", "authorization_code":
                return self._exchange(form)
            case "/token_endpoint", "refresh_token":
                return self._renew(form)
            case "/revocation_endpoint", _:
                self.revoked.append(form["token"])
                return 200, {}
            case "/api/v1/auth/keys", _ if self._redeem(form):
                return 200, {"key": "sk-or-0123456789abcdef"}
        return 403, {"error": {"code": 403}}

    def _redeem(self, form):
        asked = self._codes.pop(form["code"], {})
        digest = hashlib.sha256(form["code_verifier"].encode()).digest()
        challenge = base64.urlsafe_b64encode(digest).decode().rstrip("=")
        return asked if asked.get("code_challenge") == challenge else None

    def _exchange(self, form):
        asked = self._redeem(form)
        given = form["client_id"], form["redirect_uri"], form["resource"]
        if not asked or given != ("oaiapp_1", asked["redirect_uri"], RESOURCE):
            return 400, {"error": "invalid_grant"}
        claims = {"iss": self.origin, "aud": "oaiapp_1", "sub": "user", "nonce": asked["nonce"]}
        claims |= {"exp": time.time() + 600, **self.claims}
        id_token = jwt.encode(claims, signing_key(self.signer), "RS256", {"kid": "1"})
        return 200, self._tokens() | {"id_token": id_token, "scope": asked["scope"], **self.reply}

    def _renew(self, form):
        valid, self.refresh_token = self.refresh_token, None
        if (form["refresh_token"], form["client_id"]) != (valid, "oaiapp_1"):
            return 400, {"error": {"code": "refresh_token_reused"}}
        self.renewals += 1
        self.while_renewing()
        self.lifetime = 3600
        return 200, self._tokens()

    def _tokens(self):
        self.access_tokens.append(f"access-{secrets.token_hex(12)}")
        self.refresh_token = f"refresh-{secrets.token_hex(12)}"
        return {
            "access_token": self.access_tokens[-1],
            "refresh_token": self.refresh_token,
            "expires_in": self.lifetime,
        }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        is_json = self.headers.get("content-type") == "application/json"
        form = json.loads(body) if is_json else dict(parse_qsl(body))
        status, page = self.server.answer(self.path, form)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(page).encode())

    do_GET = do_POST

    def log_message(self, *_):
        pass
