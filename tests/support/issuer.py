"""An OpenID Connect issuer that signs in whoever comes, and is strict about the code flow and PKCE."""

import base64
import hashlib
import re
import secrets
import time
from urllib.parse import unquote

import jwt
from aiohttp import BasicAuth, web
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from yarl import URL

from tests.support.loopback import LoopbackService

CLIENT_ID = "console"
ASSISTANT_ID = "assistant"
CLIENT_SECRET = "the client's secret: 100%"


class Issuer(LoopbackService):
    cancels_handlers = False

    def __init__(self):
        self.keys = {
            "rsa": rsa.generate_private_key(65537, 2048),
            "ec": ec.generate_private_key(ec.SECP256R1()),
        }
        self.fetches = self.discoveries = 0
        self._codes = {}
        self.reset()

    def reset(self):
        self.is_down = False
        self.id_claims = {}
        """Changes to the next ID tokens. None removes a claim."""
        self.access_claims = None
        """With these changes the access token is a JWT for the API. Without, it is opaque."""

    def config(self, **changes):
        """For `auth.oidc`. Whoever signs in is then the user `olga` of `acme`."""
        claims = {"tenantClaim": "org", "rolesClaim": "realm.roles"}
        client = {"clientId": CLIENT_ID, "clientSecret": CLIENT_SECRET}
        return {"issuer": self.url, "audience": "sayso", **claims, **client, **changes}

    def claims(self, **changes):
        usual = {"iss": self.url, "aud": "sayso", "exp": time.time() + 600, "sub": "olga", "org": "acme"}
        claims = {**usual, "realm": {"roles": ["user"]}, **changes}
        return {name: value for name, value in claims.items() if value is not None}

    def token(self, kid="rsa", signed_with=None, algorithm=None, **changes):
        private = signed_with or self.keys[kid]
        return jwt.encode(self.claims(**changes), private, algorithm or _algorithm_for(private), {"kid": kid})

    def routes(self):
        return [
            web.get("/.well-known/openid-configuration", self._discovery),
            web.get("/keys", self._published_keys),
            web.get("/authorize", self._authorize),
            web.post("/token", self._redeem),
            web.post("/register", self._register),
        ]

    async def _discovery(self, _):
        self.discoveries += 1
        self._fail_if_down()
        paths = {"jwks_uri": "/keys", "authorization_endpoint": "/authorize", "token_endpoint": "/token"}
        paths["registration_endpoint"] = "/register"
        abilities = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
        addresses = {name: self.url + to for name, to in paths.items()}
        return web.json_response({"issuer": self.url, **addresses, **abilities})

    async def _register(self, request):
        """A public client, such as an assistant. It gets tokens for the resource that it names."""
        registered = {**await request.json(), "client_id": ASSISTANT_ID, "token_endpoint_auth_method": "none"}
        return web.json_response(registered, status=201)

    async def _published_keys(self, _):
        self.fetches += 1
        self._fail_if_down()
        listed = [
            jwt.get_algorithm_by_name(_algorithm_for(private)).to_jwk(private.public_key(), as_dict=True)
            | {"kid": name}
            for name, private in self.keys.items()
        ]
        return web.json_response({"keys": listed})

    async def _authorize(self, request):
        asked = request.query
        needed = {"response_type": "code", "code_challenge_method": "S256"}
        needed["client_id"] = ASSISTANT_ID if "resource" in asked else CLIENT_ID
        if not (needed.items() <= dict(asked).items() and "openid" in asked["scope"].split()):
            raise web.HTTPBadRequest
        self._codes[code := secrets.token_urlsafe()] = asked
        raise web.HTTPFound(URL(asked["redirect_uri"]).update_query(code=code, state=asked["state"]))

    async def _redeem(self, request):
        self._fail_if_down()
        if (form := await request.post()).get("client_id") == ASSISTANT_ID:
            return self._redeem_for_assistant(form)
        client = BasicAuth.decode(request.headers["Authorization"])
        if (unquote(client.login), unquote(client.password)) != (CLIENT_ID, CLIENT_SECRET):
            return web.json_response({"error": "invalid_client"}, status=401)
        asked = self._codes.pop(form["code"], None)
        if not (asked and _proves(form, asked)):
            return web.json_response({"error": "invalid_grant"}, status=400)
        id_token = self.token(**{"aud": CLIENT_ID, "nonce": asked["nonce"], **self.id_claims})
        access = "opaque" if self.access_claims is None else self.token(azp=CLIENT_ID, **self.access_claims)
        return web.json_response({"token_type": "Bearer", "id_token": id_token, "access_token": access})

    def _redeem_for_assistant(self, form):
        asked = self._codes.pop(form["code"], None)
        if not (asked and _proves(form, asked) and form["resource"] == asked["resource"]):
            return web.json_response({"error": "invalid_grant"}, status=400)
        token = self.token(aud=form["resource"], azp=ASSISTANT_ID, **self.access_claims or {})
        return web.json_response({"token_type": "Bearer", "access_token": token, "expires_in": 600})

    def _fail_if_down(self):
        if self.is_down:
            raise web.HTTPBadGateway


def _proves(form, asked):
    verifier = form["code_verifier"]
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
    return (
        re.fullmatch(r"[\w.~-]{43,128}", verifier, re.ASCII)
        and challenge == asked["code_challenge"]
        and (form["grant_type"], form["redirect_uri"]) == ("authorization_code", asked["redirect_uri"])
    )


def _algorithm_for(private):
    return "RS256" if isinstance(private, rsa.RSAPrivateKey) else "ES256"
