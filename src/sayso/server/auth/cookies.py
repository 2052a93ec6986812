"""The console's cookies."""

import hashlib
from typing import Literal

from starlette.requests import HTTPConnection
from starlette.responses import Response

Kind = Literal["session", "sign_in"]
CSRF_HEADER = "x-sayso-csrf"


def read(request: HTTPConnection, kind: Kind) -> str | None:
    return request.cookies.get(_name(request, kind))


def write(
    request: HTTPConnection, response: Response, kind: Kind, value: str, seconds: int, public_url: str | None
) -> None:
    """It has no path, so the browser keeps it to the API's folder, under whatever prefix a proxy adds."""
    headers = request.headers
    schemes = (public_url or "", headers.get("origin", ""), headers.get("x-forwarded-proto", ""))
    response.set_cookie(
        _name(request, kind),
        value,
        max_age=seconds,
        path=None,
        secure=any(scheme.startswith("https") for scheme in schemes),
        httponly=True,
        # The identity provider sends the browser back from another site.
        samesite="lax" if kind == "sign_in" else "strict",
    )


def _name(request: HTTPConnection, kind: Kind) -> str:
    """Browsers share cookies among a host's ports, and two servers must not sign each other out."""
    return f"sayso_{kind}_{hashlib.sha256(request.headers.get('host', '').encode()).hexdigest()[:8]}"
