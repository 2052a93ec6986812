"""`sayso calls`."""

from typing import Annotated, Literal

import typer

from sayso.cli import output
from sayso.cli.client import connect
from sayso.cli.options import ConfigOption, IdArgument, JsonOption, LimitOption, UrlOption
from sayso.client.paths import path_of
from sayso.visible import revealed

app = typer.Typer(name="calls", help="See the calls that were sent, and settle those with no reply.")

Status = Literal["outcome_unknown", "running", "succeeded", "error", "happened", "did_not_happen", "all"]

_COLUMNS: output.Columns = {
    "ID": lambda call: call["id"],
    "STATUS": lambda call: call["status"],
    "TOOL": lambda call: call["tool"],
    "USER": lambda call: call["requestedBy"],
    "STARTED": lambda call: output.to_the_second(call["startedAt"]),
    "ARGUMENTS": output.arguments_preview,
}


@app.command("list")
def list_calls(
    status: Annotated[Status, typer.Option(help="Which calls to list.")] = "outcome_unknown",
    limit: LimitOption = 50,
    as_json: JsonOption = False,
    url: UrlOption = None,
    config: ConfigOption = None,
) -> None:
    """List calls that were sent, newest first."""
    wanted = None if status == "all" else status
    calls = connect(url, config).newest("/calls", limit, status=wanted)
    output.print_list(
        calls, _COLUMNS, as_json, f"No call has the status {wanted}." if wanted else "No calls."
    )


@app.command()
def resolve(
    call_id: IdArgument,
    outcome: Annotated[Literal["happened", "did_not_happen"], typer.Argument(help="What you found.")],
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="How you know.")] = None,
    as_json: JsonOption = False,
    url: UrlOption = None,
    config: ConfigOption = None,
) -> None:
    """Record what became of a call whose outcome is unknown."""
    call = connect(url, config).post(path_of("calls", call_id, "resolve"), {"outcome": outcome, "note": note})
    if as_json:
        output.print_json(call)
    else:
        print(revealed(f"{call['id']} ({call['tool']}) is recorded as {call['status']}."))
