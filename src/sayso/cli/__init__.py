"""The command line. Each command imports what is heavy when it runs, so that `--help` is instant."""

import gc
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from sayso import __version__
from sayso.cli.options import ConfigOption, JsonOption, UrlOption
from sayso.cli.terminal import complain
from sayso.errors import SaysoError

app = typer.Typer(
    help="A self-hosted agent server whose tools run only on somebody's say-so.",
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_GROUPS = ("approvals", "calls", "activity", "tools", "keys", "policy")

ConfigFile = Annotated[
    Path | None,
    typer.Argument(
        metavar="[FILE]", help="The YAML file. Default: CONFIG_PATH, else sayso.yaml.", readable=False
    ),
]


def _print_version(context: typer.Context, wanted: bool) -> None:
    # It is also called while a shell asks for completions.
    if wanted and not context.resilient_parsing:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", "-v", callback=_print_version, is_eager=True, help="Print the version."),
    ] = False,
) -> None:
    pass


@app.command()
def init(
    path: Annotated[
        Path, typer.Argument(metavar="[PATH]", help="The YAML file to write, or its folder.", readable=False)
    ] = Path("sayso.yaml"),
    source: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="FILE",
            help="Import the MCP servers in this JSON file, or - for stdin.",
            readable=False,
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist, except .env.")] = False,
) -> None:
    """Write a commented YAML file that works at once."""
    from sayso.cli.init import init_command

    init_command(path, source, force)


@app.command()
def schema() -> None:
    """Print the JSON Schema of the YAML file, for editors."""
    from sayso.cli.output import print_json
    from sayso.config.schema import config_schema

    print_json(config_schema())


@app.command()
def serve(
    file: ConfigFile = None,
    host: Annotated[str | None, typer.Option(help="Default: HOST, else 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Default: PORT, else 3000.")] = None,
    open_console: Annotated[bool, typer.Option("--open", help="Open the console in a browser.")] = False,
    workers: Annotated[
        int,
        typer.Option(
            min=1, max=128, metavar="N", help="Processes on this port. More than one needs PostgreSQL."
        ),
    ] = 1,
) -> None:
    """Serve the agent over HTTP."""
    from sayso.cli.serve import serve_command

    raise typer.Exit(serve_command(file, host, port, open_console, workers))


@app.command()
def run(config: Annotated[Path, typer.Option(metavar="FILE", help="The YAML file.", readable=False)]) -> None:
    """Answer one request from stdin with one line of JSON."""
    from sayso.cli.run import run_command

    raise typer.Exit(run_command(config))


@app.command()
def chat(
    thread: Annotated[str | None, typer.Option(metavar="ID", help="Carry on this conversation.")] = None,
    url: UrlOption = None,
    config: ConfigOption = None,
) -> None:
    """Talk to a running server, and decide on its tool calls."""
    from sayso.cli.chat import chat_command

    chat_command(url, config, thread)


@app.command()
def check(
    file: ConfigFile = None,
    as_json: JsonOption = False,
) -> None:
    """Try all that the file names, and list the tools."""
    from sayso.cli.check import check_command

    raise typer.Exit(check_command(file, as_json))


@app.command()
def why(
    any_id: Annotated[
        str, typer.Argument(metavar="ID", help="Of a call, an approval or an activity record.")
    ],
    as_json: JsonOption = False,
    url: UrlOption = None,
    config: ConfigOption = None,
) -> None:
    """Tell who asked for a call, who approved it, and what came back."""
    from sayso.cli.why import why_command

    raise typer.Exit(why_command(any_id, as_json, url, config))


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The copy to make.", readable=False)],
    config: ConfigOption = None,
) -> None:
    """Copy the database, even while the server runs."""
    from sayso.cli.backup import backup_command

    backup_command(file, config)


@app.command()
def restored(config: ConfigOption = None) -> None:
    """Have the next start distrust a database put back by hand."""
    from sayso.cli.backup import restored_command

    restored_command(config)


@app.command()
def migrate(
    to: Annotated[str, typer.Option(metavar="URL", help="An empty PostgreSQL database.")],
    file: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="FILE", help="A backup. Default: the agent's SQLite file.", readable=False
        ),
    ] = None,
    allow_broken_log: Annotated[
        bool, typer.Option("--allow-broken-log", help="Also move an activity log that does not verify.")
    ] = False,
    config: ConfigOption = None,
) -> None:
    """Move SQLite's data, or a backup, to PostgreSQL."""
    from sayso.cli.migrate import migrate_command

    migrate_command(to, file, config, allow_broken_log)


@app.command()
def mcp(file: ConfigFile = None) -> None:
    """Offer the file's tools over MCP on stdio, behind the gate."""
    from sayso.cli.mcp import mcp_command

    raise typer.Exit(mcp_command(file))


def add_groups() -> None:
    for group in _GROUPS:
        app.add_typer(import_module(f"{__name__}.{group}").app)


def main() -> None:
    # Loading makes little garbage and many objects, and collecting among them takes a fifth of the start.
    if sys.argv[1:2] == ["serve"]:
        gc.disable()
    else:
        add_groups()
    try:
        app()
    except SaysoError as error:
        complain(f"sayso: {error}")
        sys.exit(2)
