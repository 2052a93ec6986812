"""Signing a browser in at the OpenID Connect issuer: the authorization code flow, with PKCE."""

import base64
import hashlib
from dataclasses import dataclass
from urllib.parse import quote

import aiohttp
from yarl import URL

from sayso.errors import SaysoError
from sayso.gate.caller import Caller
from sayso.server.auth.oidc import FAULTS, IssuerUnavailableError, OidcVerifier, issuer_client, read_json
from sayso.telemetry.logs import log


class SignInError(SaysoError):
    pass


@dataclass(frozen=True)
class CodeFlow:
    """One try. `secret` stays in the browser's cookie, and all else is derived from it."""

    verifier: OidcVerifier
    redirect_uri: str
    secret: str

    @property
    def state(self) -> str:
        return _digest(f"state {self.secret}")

    @property
    def _nonce(self) -> str:
        return _digest(f"nonce {self.secret}")

    async def authorization_url(self) -> str:
        settings = self.verifier.settings
        try:
            endpoint = URL(await self.verifier.endpoint("authorization_endpoint"))
        except FAULTS as error:
            raise _unavailable(error) from None
        request = {
            "response_type": "code",
            "client_id": settings.client_id or "",
            "redirect_uri": self.redirect_uri,
        }
        request |= {"scope": " ".join(settings.scopes), "audience": settings.audience}
        proofs = {"code_challenge": _digest(self.secret), "code_challenge_method": "S256"}
        return str(endpoint.update_query({**request, **proofs, "state": self.state, "nonce": self._nonce}))

    async def redeem(self, code: str) -> Caller:
        settings, verifier = self.verifier.settings, self.verifier
        form = {"grant_type": "authorization_code", "code": code, "redirect_uri": self.redirect_uri}
        form |= {"code_verifier": self.secret, "client_id": settings.client_id or ""}
        headers = {}
        if settings.client_secret:
            pair = f"{quote(form['client_id'], safe='')}:{quote(settings.client_secret, safe='')}"
            headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
        try:
            endpoint = await verifier.endpoint("token_endpoint")
            async with (
                issuer_client() as client,
                client.post(endpoint, data=form, headers=headers, allow_redirects=False) as response,
            ):
                tokens = await read_json(response)
            id_token, access_token = str(tokens["id_token"]), str(tokens.get("access_token"))
        except FAULTS as error:
            if isinstance(error, aiohttp.ClientResponseError) and error.status < 500:
                raise SignInError(f"the issuer refused the code with HTTP {error.status}") from None
            raise _unavailable(error) from None
        claims = await verifier.claims_of(id_token, form["client_id"])
        if claims is None or claims.get("nonce") != self._nonce:
            raise SignInError("the ID token is not valid for this sign-in")
        # An access token for the API says what the same person may do there. Many are opaque, though.
        caller = await verifier.verify(access_token) or verifier.caller_of(
            {"azp": form["client_id"], **claims}
        )
        if caller is None:
            raise SignInError("neither token has the claims that auth.oidc names")
        return caller


def _digest(text: str) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")


def _unavailable(error: Exception) -> IssuerUnavailableError:
    log.warning("the OIDC issuer did not answer a sign-in", cause=f"{type(error).__name__}: {error}")
    return IssuerUnavailableError("The identity provider cannot be reached. Try again shortly.")
