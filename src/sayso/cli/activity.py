"""`sayso activity`."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlencode

import typer

from sayso import jsontext
from sayso.cli import output
from sayso.cli.client import Client, UnavailableError, connect
from sayso.cli.filters import Filters, with_filters
from sayso.cli.options import ConfigOption, IdArgument, JsonOption, LimitOption, UrlOption
from sayso.cli.output import Json
from sayso.cli.terminal import complain, preview
from sayso.client.paths import path_of
from sayso.errors import SaysoError
from sayso.visible import revealed

app = typer.Typer(name="activity", help="Read, export and verify the record of what happened.")

_POLL_SECONDS = 0.5
_LARGEST_PAGE = 1000

SignatureOption = Annotated[
    Path | None, typer.Option("--signature", metavar="SIG", help="Default: FILE.sig.", readable=False)
]

_COLUMNS: output.Columns = {
    "ID": lambda record: record["id"],
    "AT": lambda record: output.to_the_second(record["at"]),
    "TYPE": lambda record: record["type"],
    "STATUS": lambda record: record["status"],
    "TOOL": lambda record: record["tool"] or record["server"],
    "USER": lambda record: record["user"],
    "DETAIL": lambda record: preview(record["reason"] or "", 60) or output.arguments_preview(record),
}
_SUMMARY_COLUMNS: output.Columns = {
    "COUNT": lambda group: str(group["count"]),
    "TYPE": lambda group: group["type"],
    "STATUS": lambda group: group["status"],
    "SERVER": lambda group: group["server"],
    "TOOL": lambda group: group["tool"],
    "MEAN MS": lambda group: None if group["meanDurationMs"] is None else f"{group['meanDurationMs']:.0f}",
}


@app.command("list")
@with_filters()
def list_activity(
    filters: Filters,
    limit: LimitOption = 50,
    as_json: JsonOption = False,
    url: UrlOption = None,
    config: ConfigOption = None,
) -> None:
    """List records, newest first."""
    records = connect(url, config).newest("/activity", limit, **filters)
    output.print_list(records, _COLUMNS, as_json, "No record matches.")


@app.command()
def show(
    record_id: IdArgument, as_json: JsonOption = False, url: UrlOption = None, config: ConfigOption = None
) -> None:
    """Show one record in full."""
    record = connect(url, config).get(path_of("activity", record_id))
    if as_json:
        output.print_json(record)
    else:
        output.print_fields(
            (name, value if value is None or isinstance(value, str) else jsontext.dumps(value))
            for name, value in record.items()
        )


@app.command()
@with_filters(but=("since", "until"))
def watch(
    filters: Filters,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each.")] = False,
    url: UrlOption = None,
    config: ConfigOption = None,
) -> None:
    """Print new records as they are written, until Ctrl-C. It outlasts a restart of the server."""
    for record in _new_records(connect(url, config), filters):
        line = "  ".join(revealed(cell(record) or "-") for cell in _COLUMNS.values())
        print(output.json_line(record) if as_json else line, flush=True)


@app.command()
@with_filters()
def summary(
    filters: Filters,
    as_json: JsonOption = False,
    url: UrlOption = None,
    config: ConfigOption = None,
) -> None:
    """Count records by type, status and tool."""
    groups = connect(url, config).get(f"/activity/summary?{urlencode(filters, errors='replace')}")["items"]
    output.print_list(groups, _SUMMARY_COLUMNS, as_json, "No record matches.")


@app.command()
@with_filters()
def export(
    *,
    file_format: Annotated[
        Literal["json", "csv"], typer.Option("--format", help="json is JSON Lines.")
    ] = "json",
    file: Annotated[
        Path | None, typer.Option("--output", metavar="FILE", help="Default: stdout.", readable=False)
    ] = None,
    signature: SignatureOption = None,
    filters: Filters,
    url: UrlOption = None,
    config: ConfigOption = None,
) -> None:
    """Write records out, oldest first. An auditor's FILE gets a signature beside it."""
    from sayso.cli.activity_export import export_records

    export_records(connect(url, config), filters, file_format, file, signature)


@app.command("public-key")
def public_key(
    pem: Annotated[bool, typer.Option("--pem", help="Print it for other tools.")] = False,
    url: UrlOption = None,
    config: ConfigOption = None,
) -> None:
    """Print the key with which anybody can check a signed export."""
    for line in connect(url, config).get("/activity/public-key")["pem" if pem else "key"].splitlines():
        print(revealed(line))


@app.command()
def verify(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="An export. Default: the database.", readable=False),
    ] = None,
    key: Annotated[
        str | None,
        typer.Option("--public-key", metavar="KEY", help="For FILE: the key, or a file that holds it."),
    ] = None,
    signature: SignatureOption = None,
    heads: Annotated[
        list[str] | None,
        typer.Option("--head", metavar="HEAD", help="One that was printed earlier, and must still be there."),
    ] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Check that no record was altered, removed or reordered. It needs no server."""
    if file or key or signature:
        if not (file and key) or heads:
            raise SaysoError("to check an export, give FILE and --public-key, and no --head.")
        from sayso.cli.export_verify import verify_export

        raise typer.Exit(verify_export(file, key, signature, as_json))
    from sayso.cli.activity_verify import verify_command

    raise typer.Exit(verify_command(config, heads or [], as_json))


def _new_records(client: Client, filters: Filters) -> Iterator[Json]:
    newest = next(client.items("/activity", 1), None)
    seq, is_reachable = newest["seq"] if newest else 0, True
    print("Watching. Press Ctrl-C to stop.", file=sys.stderr, flush=True)
    while True:
        try:
            for record in client.items("/activity", _LARGEST_PAGE, order="asc", cursor=str(seq), **filters):
                seq = record["seq"]
                yield record
            is_reachable = True
        except UnavailableError as error:
            if is_reachable:
                complain(f"sayso: {error} Still trying.")
            is_reachable = False
        time.sleep(_POLL_SECONDS)
