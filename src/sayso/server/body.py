"""Reading a request body without ever holding more of it than the limit."""

from starlette.requests import Request

from sayso.errors import RefusedError


class BodyTooLargeError(Exception):
    pass


async def read_body(request: Request, limit: int) -> bytes:
    """Raises Starlette's `ClientDisconnect` if the client leaves first."""
    if int(request.headers.get("content-length", 0)) > limit:
        raise BodyTooLargeError
    body = bytearray()
    async for piece in request.stream():
        if len(body) + len(piece) > limit:
            raise BodyTooLargeError
        body += piece
    return bytes(body)


async def read_or_refuse(request: Request, limit: int, too_large: str | None = None) -> bytes:
    """For a route with a limit of its own. `too_large` says so where the body is a file."""
    try:
        return await read_body(request, limit)
    except BodyTooLargeError:
        if too_large:
            raise RefusedError("too_large", "too_large", too_large) from None
        raise RefusedError("too_large", "payload_too_large", f"The body is over {limit} bytes.") from None
