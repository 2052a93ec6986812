"""How a request fails. Both are public names."""

from sayso.errors import SaysoError


class ApiError(SaysoError):
    """The server answered with a problem. `code` is stable, and empty if it was a proxy that answered."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(status, code, detail)
        self.status = status
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.detail} (HTTP {self.status} {self.code}".rstrip() + ")"


class UnreachableError(SaysoError):
    """No whole answer came. The request may have been carried out."""
