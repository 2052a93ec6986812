"""`sayso init`: a first file, with the MCP servers that a desktop client already has."""

import os
import shlex
import sys
from pathlib import Path

from sayso.cli import output
from sayso.cli.init import client_file, texts
from sayso.cli.init.servers import Imported, import_servers
from sayso.cli.init.variables import Variables
from sayso.config.schema import config_schema
from sayso.errors import SaysoError
from sayso.telemetry.logs import configure_logs
from sayso.visible import revealed


def init_command(path: Path, source: Path | None, overwrites: bool) -> None:
    configure_logs("error", "sayso", "")
    file = path if path.suffix.lower() in (".yaml", ".yml") or os.path.isfile(path) else path / "sayso.yaml"  # noqa: PTH113
    if os.path.lexists(file) and not overwrites:
        raise SaysoError(f"{file} exists already. Name another file, or give --force to replace it.")
    servers: list[Imported] = []
    notes: list[str] = []
    variables = None
    if source:
        client = client_file.read(source, file.absolute().parent)
        variables = Variables(file)
        servers, notes = import_servers(client, variables), client.notes
    beside = {texts.SCHEMA_FILE: f"{output.json_text(config_schema())}\n", texts.SCRIPT_FILE: texts.SCRIPT}
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        if variables and variables.added:
            variables.save()
            _say(f"Put {', '.join(variables.added)} in {variables.path}. Keep that out of version control.")
        for name, text in beside.items():
            _write(file.with_name(name), text, overwrites)
        _write(file, texts.config_text(servers), overwrites)
    except OSError as error:
        raise SaysoError(f"cannot write {error.filename or file}: {error.strerror}.") from None
    _tell_about(servers, notes)
    named = "" if file == Path("sayso.yaml") else f" {shlex.quote(str(file))}"
    print()
    _say(f"Next: `sayso check{named}` tries it, and `sayso serve{named} --open` opens the console.")


def _write(path: Path, text: str, overwrites: bool) -> None:
    try:
        with path.open("w" if overwrites else "x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        _say(f"Kept {path} as it is.")
    else:
        _say(f"Wrote {path}.")


def _tell_about(servers: list[Imported], notes: list[str]) -> None:
    if servers:
        print()
    for server in servers:
        _say(f"{server.name}: {f'left out, because {server.obstacle}' if server.obstacle else 'imported'}.")
        for note in server.notes:
            _say(f"  {note}")
    for note in notes:
        _say(note)


def _say(line: str) -> None:
    # A terminal that cannot show a name must not stop the files half written.
    print(revealed(line).encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding))
