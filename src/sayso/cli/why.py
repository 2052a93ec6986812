"""`sayso why`."""

from pathlib import Path

from sayso import jsontext
from sayso.cli import output
from sayso.cli.client import connect
from sayso.cli.output import Json
from sayso.client.paths import path_of


def why_command(any_id: str, as_json: bool, url: str | None, config: Path | None) -> int:
    story = connect(url, config).get(path_of("activity", any_id, "story"))
    if as_json:
        output.print_json(story)
    else:
        output.print_table(_rows_of(story))
    return int(story["chain"]["fault"] is not None)


def _rows_of(story: Json) -> list[tuple[str, str, str]]:
    rows, shown = [], None
    for step in story["steps"]:
        rows.append((output.to_the_second(step["at"]), step["stage"], step["text"]))
        if step["args"] not in (None, shown):
            rows.append(("", "", jsontext.dumps(shown := step["args"])))
    if story["result"] is not None:
        rows.append(("", "reply", story["result"]))
    return [*rows, ("", "chain", _about(story["chain"]))]


def _about(chain: Json) -> str:
    if chain["fault"]:
        return f"BROKEN: {chain['fault']}."
    span = f"Whole, from record {chain['firstSeq']} to {chain['lastSeq']}."
    return span if chain["isAll"] else f"{span} `sayso activity verify` checks the rest."
