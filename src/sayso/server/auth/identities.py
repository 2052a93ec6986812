"""From a credential to a caller."""

from functools import partial

from sayso.config.auth_settings import AuthSettings
from sayso.gate.caller import Caller
from sayso.store import keys
from sayso.store.store import Store

_MAX_CREDENTIAL_CHARS = 16 * 1024


class Identities:
    def __init__(self, settings: AuthSettings | None, admin_key: str, store: Store) -> None:
        self._store = store
        # Looked up by digest, so the time that a lookup takes says nothing about any key.
        self._configured = {
            keys.digest_of(entry.key): Caller(
                entry.tenant, entry.user, frozenset(entry.roles), f"key {keys.digest_of(entry.key)[:8]}"
            )
            for entry in (settings.keys if settings else ())
        }
        self._configured[keys.digest_of(admin_key)] = Caller(
            user="admin", credential="admin", has_all_roles=True
        )
        self._oidc = None
        if settings and settings.oidc:
            from sayso.server.auth.oidc import OidcVerifier

            self._oidc = OidcVerifier(settings.oidc)

    async def identify(self, authorization: str | None) -> Caller | None:
        scheme, _, credential = (authorization or "").partition(" ")
        credential = credential.strip()
        if scheme.lower() != "bearer" or not 0 < len(credential) <= _MAX_CREDENTIAL_CHARS:
            return None
        digest = keys.digest_of(credential)
        if caller := self._configured.get(digest):
            return caller
        if credential.startswith(keys.PREFIX):
            stored = await self._store.read(partial(keys.find_live, digest=digest))
            return (
                Caller(stored.tenant, stored.holder, frozenset(stored.roles), stored.id) if stored else None
            )
        return await self._oidc.verify(credential) if self._oidc else None
