"""`sayso tools`."""

from typing import Annotated

import typer

from sayso import jsontext
from sayso.cli import output
from sayso.cli.client import connect
from sayso.cli.options import ConfigOption, JsonOption, UrlOption
from sayso.cli.terminal import preview
from sayso.client.paths import path_of
from sayso.errors import SaysoError
from sayso.visible import revealed

app = typer.Typer(name="tools", help="See a running server's tools, and accept a change to one.")

Name = Annotated[str, typer.Argument(metavar="NAME", help="As the list shows it.")]

_COLUMNS: output.Columns = {
    "TOOL": lambda tool: tool["name"],
    "SERVER": lambda tool: tool["server"],
    "GATE": lambda tool: "held" if tool["held"] else "/".join(tool["verdicts"]),
    "DESCRIPTION": lambda tool: preview(tool["definition"]["description"] or "", 60),
}


@app.command("list")
def list_tools(as_json: JsonOption = False, url: UrlOption = None, config: ConfigOption = None) -> None:
    """List the tools, with what the gate may say to each."""
    output.print_list(connect(url, config).get("/tools")["items"], _COLUMNS, as_json, "No tools.")


@app.command()
def show(name: Name, url: UrlOption = None, config: ConfigOption = None) -> None:
    """Show a tool's definition and, if it is held, what it was before."""
    tool = next((one for one in connect(url, config).get("/tools")["items"] if one["name"] == name), None)
    if tool is None:
        raise SaysoError(f"there is no tool {name!r}. `sayso tools list` shows the names.")
    fields = [("hash", tool["hash"])]
    for part, value in tool["definition"].items():
        now, before = map(jsontext.dumps, (value, (tool["acceptedDefinition"] or {}).get(part, value)))
        fields += [(part, now)] if now == before else [(f"{part} was", before), (f"{part} now", now)]
    output.print_fields(fields)


@app.command()
def accept(
    name: Name,
    seen_hash: Annotated[
        str | None, typer.Option("--hash", metavar="HASH", help="Accept only the version that `show` gave.")
    ] = None,
    url: UrlOption = None,
    config: ConfigOption = None,
) -> None:
    """Offer a held tool again, as it is now."""
    tool = connect(url, config).post(path_of("tools", name, "accept"), {"hash": seen_hash})
    print(revealed(f"{tool['name']} is accepted."))
