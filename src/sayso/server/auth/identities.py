"""From a credential to a caller."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from sqlalchemy import Connection
from starlette.requests import HTTPConnection

from sayso.config.auth_settings import SESSION_SECONDS, AuthSettings
from sayso.gate.caller import Caller
from sayso.ids import now_ms
from sayso.server.auth import cookies
from sayso.server.auth.refusals import Refusals
from sayso.store import keys, links, secrets, sessions
from sayso.store.store import Store

if TYPE_CHECKING:
    from sayso.server.auth.oidc import OidcVerifier

VOUCHED_FOR = "sayso.vouched_for"
"""The key of a scope under which code in this process names the caller. No request can set one."""
_MAX_CREDENTIAL_CHARS = 16 * 1024


class Identities:
    def __init__(self, settings: AuthSettings | None, admin_key: str, store: Store) -> None:
        self._store = store
        self.refusals = Refusals(store)
        self.session_seconds = round(settings.session_lifetime if settings else SESSION_SECONDS)
        # Looked up by digest, so the time that a lookup takes says nothing about any key.
        self._configured = {
            keys.digest_of(entry.key): Caller(
                entry.tenant, entry.user, frozenset(entry.roles), f"key {keys.digest_of(entry.key)[:8]}"
            )
            for entry in (settings.keys if settings else ())
        }
        self._admin_digest = keys.digest_of(admin_key)
        self._configured[self._admin_digest] = Caller(user="admin", credential="admin", has_all_roles=True)
        self._issuers: list[OidcVerifier] = []
        if settings and settings.oidc:
            from sayso.server.auth import oidc

            self._issuers = [
                oidc.OidcVerifier(one, settings.prefixes_closed_to(one)) for one in settings.oidc
            ]
        self.console_issuer = next((one for one in self._issuers if one.settings.client_id), None)

    async def identify(self, authorization: str | None, other_audiences: Sequence[str] = ()) -> Caller | None:
        if (credential := bearer_in(authorization)) is None:
            return None
        digest = keys.digest_of(credential)
        if caller := self._configured.get(digest):
            return caller
        if credential.startswith(keys.PREFIX):
            return await self._store.read(partial(self._holder_of, digest=digest))
        for issuer in self._issuers:
            if caller := await issuer.verify(credential, other_audiences):
                return caller
        return None

    async def identify_for_api(self, request: HTTPConnection) -> Caller | None:
        """By the Authorization header or, where there is no bearer in it, by the session's cookie."""
        if isinstance(vouched := request.scope.get(VOUCHED_FOR), Caller):
            return vouched
        authorization, cookie = request.headers.get("authorization"), cookies.read(request, "session")
        if bearer_in(authorization) or not cookie:
            return await self.identify(authorization)
        return await self._store.read(partial(self._caller_in_session, cookie=cookie))

    async def new_link_token(self) -> str:
        """Opens one session as the admin, within the hour, and only while this process lives."""
        token, store = secrets.generate(), self._store
        await store.transact(
            lambda tx: links.add(tx.connection, keys.digest_of(token), store.presence, tx.now)
        )
        return token

    async def key_for_session(self, authorization: str | None) -> tuple[Caller, str] | None:
        """The holder of a key or of the link's token, and the digest of the key behind the session."""
        digest = keys.digest_of(bearer_in(authorization) or "")
        if await self._use_up_link(digest):
            digest = self._admin_digest
        caller = await self._store.read(partial(self._holder_of, digest=digest))
        return (caller, digest) if caller else None

    async def open_session(self, caller: Caller, key_digest: str | None) -> str:
        """The cookie's value."""
        cookie, expires_at = secrets.generate(), now_ms() + self.session_seconds * 1000
        holder = (caller.tenant, caller.user, tuple(caller.roles), caller.credential or "")
        session = sessions.Session(keys.digest_of(cookie), *holder, key_digest, expires_at)
        await self._store.transact(lambda tx: sessions.add(tx.connection, session, tx.now))
        return cookie

    async def close_session(self, cookie: str) -> None:
        is_this = sessions.sessions.c.id == keys.digest_of(cookie)
        await self._store.transact(lambda tx: sessions.sessions.remove(tx.connection, is_this))

    async def _use_up_link(self, digest: str) -> bool:
        store = self._store
        # Read first, so that a wrong guess costs the writer nothing.
        if not await store.read(partial(links.exists, digest=digest)):
            return False
        return await store.transact(lambda tx: links.use_up(tx.connection, digest, store.presence, tx.now))

    def _holder_of(self, connection: Connection, digest: str) -> Caller | None:
        if caller := self._configured.get(digest):
            return caller
        stored = keys.find_live(connection, digest)
        return Caller(stored.tenant, stored.holder, frozenset(stored.roles), stored.id) if stored else None

    def _caller_in_session(self, connection: Connection, cookie: str) -> Caller | None:
        session = sessions.sessions.find(connection, keys.digest_of(cookie))
        if session is None or session.expires_at <= now_ms():
            return None
        if session.key_digest:
            return self._holder_of(connection, session.key_digest)
        caller = Caller(session.tenant, session.holder, frozenset(session.roles), session.credential)
        return caller if self._issuers else None


def bearer_in(authorization: str | None) -> str | None:
    scheme, _, credential = (authorization or "").partition(" ")
    credential = credential.strip()
    return credential if scheme.lower() == "bearer" and 0 < len(credential) <= _MAX_CREDENTIAL_CHARS else None
