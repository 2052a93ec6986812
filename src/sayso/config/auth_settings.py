"""The keys under `auth`."""

from itertools import combinations
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from sayso.config.fields import KeyProblemError, Name, Seconds, Section, Url, one_or_several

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


PrintableName = Annotated[str, AfterValidator(check_name)]
UserName = Annotated[str, AfterValidator(check_user)]
Key = Annotated[str, AfterValidator(check_key)]


class KeySettings(Section):
    key: Key
    """The secret that the caller sends as a bearer token, of at least 8 characters."""
    user: UserName
    """Whose key it is."""
    tenant: PrintableName = "default"
    """That user's tenant."""
    roles: list[PrintableName] = Field(default_factory=lambda: ["user"])
    """What the key may do, as built-in roles or names that rules use."""


class OidcSettings(Section):
    issuer: Url
    """Must equal the token's issuer."""
    audience: Name
    """Must be the token's audience."""
    jwks_url: Url | None = None
    """Where the issuer's keys are. Default: from its discovery document."""
    algorithms: list[Algorithm] | None = None
    """The signatures that are accepted. Default: all of these."""
    user_claim: Name = "sub"
    """The claim that holds the user's name."""
    tenant_claim: Name | None = None
    """The claim that holds the tenant, without which a token is refused."""
    roles_claim: Name | None = None
    """The claim that holds the roles, as a list or as words in a string."""
    tenant: PrintableName | None = None
    """Everybody's tenant, in place of `tenantClaim`. Default: `default`."""
    roles: Annotated[list[PrintableName], Field(min_length=1)] | None = None
    """Everybody's roles or, beside `rolesClaim`, the most that a token can claim.
    Default: `user`, or all that is claimed."""
    user_prefix: PrintableName | None = None
    """Goes before each user's name, to keep the people of two issuers apart."""
    client_id: Name | None = None
    """Lets people sign in to the console at this issuer."""
    client_secret: Name | None = None
    """That client's secret, unless it is a public client."""
    scopes: list[Name] = Field(default_factory=lambda: ["openid", "profile", "email"])
    """What that sign-in and MCP clients ask for."""

    @model_validator(mode="after")
    def _check_one_tenant(self) -> Self:
        if self.tenant and self.tenant_claim:
            raise KeyProblemError("tenant", "cannot stand beside tenantClaim. Keep one of them")
        return self

    def is_neighbour_of(self, other: "OidcSettings") -> bool:
        """Another issuer, whose people may be in the same tenant."""
        is_any_tenant = self.tenant_claim or other.tenant_claim
        shares_tenant = is_any_tenant or (self.tenant or "default") == (other.tenant or "default")
        return bool(shares_tenant) and self.issuer != other.issuer


class AuthSettings(Section):
    keys: list[KeySettings] = Field(default_factory=list)
    """Keys that are kept in this file."""
    oidc: Annotated[list[OidcSettings], one_or_several(OidcSettings)] = Field(default_factory=list)
    """OpenID Connect issuers whose tokens are accepted."""
    session_lifetime: Seconds = SESSION_SECONDS
    """How long a browser stays signed in."""

    @property
    def client_secrets(self) -> list[str]:
        return [one.client_secret for one in self.oidc if one.client_secret]

    @property
    def warnings(self) -> list[str]:
        return [
            f"a user of {one.issuer} and one of {other.issuer} are the same person to Sayso if they have "
            "the same name. Give one of these issuers a userPrefix"
            for one, other in combinations(self.oidc, 2)
            if one.is_neighbour_of(other) and one.user_prefix == other.user_prefix
        ]

    def prefixes_closed_to(self, issuer: OidcSettings) -> tuple[str, ...]:
        """Or somebody who picks the name `staff:ana` at an issuer without a prefix would be Ana."""
        prefixes = (one.user_prefix or "" for one in self.oidc if one.is_neighbour_of(issuer))
        return tuple(prefix for prefix in prefixes if len(prefix) > len(issuer.user_prefix or ""))

    @model_validator(mode="after")
    def _check_keys_differ(self) -> Self:
        if len({entry.key for entry in self.keys}) < len(self.keys):
            raise KeyProblemError("keys", "has the same key twice. Give each user their own")
        return self
