"""`sayso keys`."""

import sys
from typing import Annotated

import typer

from sayso.cli import output
from sayso.cli.options import ConfigOption, IdArgument, JsonOption
from sayso.visible import revealed

app = typer.Typer(name="keys", help="Make and revoke keys, with or without a running server.")

_COLUMNS: output.Columns = {
    "ID": lambda key: key["id"],
    "USER": lambda key: key["user"],
    "TENANT": lambda key: key["tenant"],
    "ROLES": lambda key: ",".join(key["roles"]),
    "CREATED": lambda key: output.to_the_second(key["createdAt"]),
    "REVOKED": lambda key: key["revokedAt"] and output.to_the_second(key["revokedAt"]),
}


@app.command()
def create(
    user: Annotated[str, typer.Option(metavar="NAME", help="Whose key it is.")],
    tenant: Annotated[str, typer.Option(metavar="NAME", help="The user's tenant.")] = "default",
    role: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Repeat it for several. Default: user.")
    ] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Make a key, and print it this once."""
    from sayso.cli import stored_keys

    made = stored_keys.create(config, user, tenant, role or ["user"])
    if as_json:
        output.print_json(made)
        return
    print(made["key"])
    about = f"{made['id']} is for {user} of {tenant}, with the roles {', '.join(made['roles'])}."
    print(revealed(f"{about} Keep the key now: only its digest is stored."), file=sys.stderr)


@app.command("list")
def list_keys(
    user: Annotated[str | None, typer.Option(metavar="NAME", help="Only this user's.")] = None,
    tenant: Annotated[str | None, typer.Option(metavar="NAME", help="Only this tenant's.")] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """List the stored keys, newest first."""
    from sayso.cli import stored_keys

    found = [
        key
        for key in stored_keys.newest(config)
        if user in (None, key["user"]) and tenant in (None, key["tenant"])
    ]
    output.print_list(found, _COLUMNS, as_json, "No such key is stored. `sayso keys create` makes one.")


@app.command()
def revoke(key_id: IdArgument, config: ConfigOption = None) -> None:
    """Have the server refuse a key from now on."""
    from sayso.cli import stored_keys

    key = stored_keys.revoke(config, key_id)
    print(revealed(f"{key['id']} ({key['user']} of {key['tenant']}) is revoked."))


@app.command()
def admin(config: ConfigOption = None) -> None:
    """Print the local server's admin key."""
    from sayso.cli.local_data import find_local_data

    print(find_local_data(config).admin_key())
