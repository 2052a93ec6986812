"""Reading a request body without ever holding more of it than the limit."""

from starlette.requests import Request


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
