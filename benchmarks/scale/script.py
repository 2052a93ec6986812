"""What the model is to do in one run. It travels as the user's message, so the model needs no set-up."""

import msgspec


class Script(msgspec.Struct, frozen=True, omit_defaults=True):
    """The model calls `tool` in each of `tool_steps` steps, and then writes `pieces` pieces of text."""

    tag: str
    """Is in every piece and every call, so that no run can pass with another's."""
    tool_steps: int = 0
    tool: str = "lookup"
    tool_ms: int = 0
    is_denied: bool = False
    pieces: int = 5
    seconds_between_pieces: float = 0
    is_held: bool = False
    """The text goes on until the model is told to let go."""
    watched_pid: int | None = None
    """The process whose CPU clock the model reads at each request."""

    @property
    def prompt(self) -> str:
        return msgspec.json.encode(self).decode()

    def piece(self, number: int) -> str:
        return f" {self.tag}.{number}"

    def text(self, pieces: int) -> str:
        return "".join(map(self.piece, range(pieces)))

    def order(self, step: int) -> str:
        return f"{self.tag}/{step}"

    def result(self, step: int) -> str:
        return f"Done with {self.order(step)}."
