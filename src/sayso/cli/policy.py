"""`sayso policy`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from sayso.cli import output
from sayso.cli.filters import Filters, with_filters
from sayso.cli.options import ConfigOption, JsonOption, parse_arguments
from sayso.jsontext import mend_text

app = typer.Typer(name="policy", help="Try the rules without running anything.")


@app.command()
def explain(
    tool: Annotated[str, typer.Argument(metavar="TOOL", help="As `sayso check` lists it.")],
    arguments: Annotated[str, typer.Argument(metavar="JSON", help="The call's arguments.")],
    user: Annotated[str, typer.Option(metavar="NAME", help="Who asks.")] = "admin",
    tenant: Annotated[str, typer.Option(metavar="NAME", help="Their tenant.")] = "default",
    source: Annotated[
        str, typer.Option(metavar="NAME", help="The way in: api, invoke, run, mcp, schedule or trigger.")
    ] = "api",
    context: Annotated[
        str, typer.Option(metavar="JSON", help="The run's context, for bound arguments.")
    ] = "{}",
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Say what the gate would do with a call, and why."""
    parsed = parse_arguments(arguments, "the second argument")
    from sayso.cli.explanation import explain_call, print_explanation
    from sayso.tools.base import Principal

    user, tenant, source = map(mend_text, (user, tenant, source))
    principal = Principal(user, tenant, source, "", parse_arguments(context, "--context"))
    explanation = explain_call(config, tool, parsed, principal)
    if as_json:
        output.print_json(explanation)
    else:
        print_explanation(explanation)


@app.command("test")
@with_filters(but=("type", "status"))
def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The YAML file to try.", readable=False)],
    filters: Filters,
    tenant: Annotated[str | None, typer.Option(metavar="NAME", help="Only this tenant.")] = None,
    export: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="EXPORT",
            help="JSON Lines from `activity export`, or - for stdin. Default: the database.",
            readable=False,
        ),
    ] = None,
    fail_on: Annotated[
        Literal["looser", "change", "unknown"],
        typer.Option(help="Exit 1 if a verdict is looser, if any changes, or also if any is unknown."),
    ] = "change",
    ids: Annotated[
        int, typer.Option(min=0, max=100_000, metavar="N", help="Name this many records of each group.")
    ] = 3,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show which verdicts on past calls another file would change."""
    from sayso.cli.replay import replay_command

    raise typer.Exit(replay_command(file, filters, tenant, export, fail_on, ids, as_json, config))
