"""`sayso approvals`."""

from typing import Annotated, Literal

import typer

from sayso.cli import approval_text, output
from sayso.cli.client import connect
from sayso.cli.options import ConfigOption, IdArgument, JsonOption, LimitOption, UrlOption, parse_arguments
from sayso.cli.output import Json
from sayso.client.paths import path_of
from sayso.visible import revealed

app = typer.Typer(name="approvals", help="See and decide the calls that wait for a person.")

Status = Literal["pending", "approved", "consumed", "denied", "expired", "revoked", "all"]
Reason = Annotated[str | None, typer.Option("--reason", metavar="TEXT", help="Kept on the record.")]

_COLUMNS: output.Columns = {
    "ID": lambda record: record["id"],
    "STATUS": lambda record: record["status"],
    "TOOL": lambda record: record["tool"],
    "USER": lambda record: record["requestedBy"],
    "VOTES": lambda record: ",".join(f"{len(one['approvedBy'])}/{one['quorum']}" for one in record["terms"]),
    "EXPIRES": lambda record: output.to_the_second(record["expiresAt"]),
    "ARGUMENTS": output.arguments_preview,
}
_CONSEQUENCES = {
    "consumed": "The call has been sent, and is not sent again.",
    **dict.fromkeys(("denied", "expired", "revoked"), "The call will not run."),
}


@app.command("list")
def list_approvals(
    status: Annotated[Status, typer.Option(help="Which records to list.")] = "pending",
    limit: LimitOption = 50,
    as_json: JsonOption = False,
    url: UrlOption = None,
    config: ConfigOption = None,
) -> None:
    """List approvals, newest first."""
    wanted = None if status == "all" else status
    records = connect(url, config).newest("/approvals", limit, status=wanted)
    output.print_list(records, _COLUMNS, as_json, f"No approval is {wanted or 'on record'}.")


@app.command()
def show(
    approval_id: IdArgument, as_json: JsonOption = False, url: UrlOption = None, config: ConfigOption = None
) -> None:
    """Print one approval, with every argument in full."""
    record = connect(url, config).get(path_of("approvals", approval_id))
    if as_json:
        output.print_json(record)
        return
    output.print_fields(
        [
            ("Approval", record["id"]),
            ("Status", record["status"]),
            ("Tool", f"{record['tool']} (server {record['server']})"),
            ("Requested by", f"{record['requestedBy']} of {record['tenant']}, through {record['source']}"),
            ("Through", record.get("via")),
            ("Asked by", approval_text.chain(record)),
            ("Thread", record["threadId"]),
            ("Rule", record["rule"] or "none; safety.approval.mode asks"),
            ("Resource", record["resource"]),
            *(("Approvals", approval_text.progress(term)) for term in record["terms"]),
            *(("Decision", _decision_text(decision)) for decision in record["decisions"]),
            ("Created", output.to_the_second(record["createdAt"])),
            ("Expires", approval_text.expiry(record)),
            ("Input hash", record["inputHash"]),
        ]
    )
    for title, arguments in (("Before an edit", record["originalArgs"]), ("Arguments", record["args"])):
        if arguments is not None:
            print(f"\n{title}:", *approval_text.argument_lines(arguments), sep="\n  ")
    if preview := approval_text.preview_of(record):
        print(f"\n{preview.heading}", *preview.lines, sep="\n  ")
        if preview.warning:
            print(preview.warning)


@app.command()
def approve(
    approval_id: IdArgument,
    reason: Reason = None,
    args: Annotated[
        str | None, typer.Option(metavar="JSON", help="Run it with these arguments instead, all of them.")
    ] = None,
    input_hash: Annotated[
        str | None, typer.Option(metavar="HASH", help="Only if the arguments are still those that show gave.")
    ] = None,
    remember: Annotated[
        Literal["thread", "user"] | None, typer.Option(help="Also allow this tool and resource for 24 hours.")
    ] = None,
    as_json: JsonOption = False,
    url: UrlOption = None,
    config: ConfigOption = None,
) -> None:
    """Let a call run."""
    edited = None if args is None else parse_arguments(args, "--args")
    vote = {"reason": reason, "args": edited, "inputHash": input_hash, "remember": remember}
    path = path_of("approvals", approval_id, "decision")
    _report(connect(url, config).post(path, {"decision": "approve", **vote}), as_json)


@app.command()
def deny(
    approval_id: IdArgument,
    reason: Reason = None,
    as_json: JsonOption = False,
    url: UrlOption = None,
    config: ConfigOption = None,
) -> None:
    """Refuse a call. The model is told the reason."""
    client, path = connect(url, config), path_of("approvals", approval_id)
    # The server wants a hash once the arguments have been edited, and a no holds whatever they are.
    vote = {"decision": "deny", "reason": reason, "inputHash": client.get(path)["inputHash"]}
    _report(client.post(f"{path}/decision", vote), as_json)


@app.command()
def revoke(
    approval_id: IdArgument,
    reason: Reason = None,
    as_json: JsonOption = False,
    url: UrlOption = None,
    config: ConfigOption = None,
) -> None:
    """Withdraw an approval whose call has not been sent."""
    path = path_of("approvals", approval_id, "revoke")
    _report(connect(url, config).post(path, {"reason": reason}), as_json)


def _decision_text(decision: Json) -> str:
    text = f"{decision['decision']} by {decision['approver']} at {output.to_the_second(decision['at'])}"
    return f"{text}: {decision['reason']}" if decision["reason"] else text


def _report(record: Json, as_json: bool) -> None:
    if as_json:
        output.print_json(record)
    else:
        print(revealed(f"{record['id']} ({record['tool']}) is {record['status']}. {_consequence(record)}"))


def _consequence(record: Json) -> str:
    if record["status"] == "pending":
        return f"It has {approval_text.unmet_terms(record)}."
    if record["status"] == "approved":
        return "The run goes on." if record["threadId"] else "It runs when its client asks again."
    return _CONSEQUENCES[record["status"]]
