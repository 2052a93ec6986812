"""The keys under `auth`."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from sayso.config.fields import KeyProblemError, Name, Seconds, Section, Url

ANONYMOUS = "anonymous"
MIN_KEY_CHARS = 8
SESSION_SECONDS = 12 * 3600
_MAX_NAME_CHARS = 256

Algorithm = Literal["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]


def check_name(name: str) -> str:
    """For a user, a tenant or a role, wherever it comes from."""
    if not (0 < len(name) <= _MAX_NAME_CHARS and name.isprintable()):
        raise ValueError(f"must be 1 to {_MAX_NAME_CHARS} printable characters")
    return name


def check_user(name: str) -> str:
    if name == ANONYMOUS:
        raise ValueError(f"must not be {ANONYMOUS}, which stands for callers without a key")
    return check_name(name)


def check_key(key: str) -> str:
    key = key.strip()
    if len(key) < MIN_KEY_CHARS or not (key.isascii() and key.isprintable()) or " " in key:
        raise ValueError(f"must be at least {MIN_KEY_CHARS} printable ASCII characters, without spaces")
    return key


class KeySettings(Section):
    key: Annotated[str, AfterValidator(check_key)]
    user: Annotated[str, AfterValidator(check_user)]
    tenant: Annotated[str, AfterValidator(check_name)] = "default"
    roles: list[Annotated[str, AfterValidator(check_name)]] = Field(default_factory=lambda: ["user"])


class OidcSettings(Section):
    issuer: Url
    audience: Name
    jwks_url: Url | None = None
    algorithms: list[Algorithm] | None = None
    user_claim: Name = "sub"
    tenant_claim: Name | None = None
    roles_claim: Name | None = None
    client_id: Name | None = None
    """Lets people sign in to the console."""
    client_secret: Name | None = None
    scopes: list[Name] = Field(default_factory=lambda: ["openid", "profile", "email"])


class AuthSettings(Section):
    keys: list[KeySettings] = Field(default_factory=list)
    oidc: OidcSettings | None = None
    session_lifetime: Seconds = SESSION_SECONDS

    @model_validator(mode="after")
    def _check_keys_differ(self) -> Self:
        if len({entry.key for entry in self.keys}) < len(self.keys):
            raise KeyProblemError("keys", "has the same key twice. Give each user their own")
        return self
