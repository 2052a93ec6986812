"""The methods of the Python client."""

import inspect

from docs.reference import table
from sayso import Client


def render():
    client = Client("http://127.0.0.1", "a-key-that-is-never-sent")
    parts = {f"{name}.": part for name, part in vars(client).items() if not name.startswith("_")}
    methods = [
        (prefix + name, getattr(part, name))
        for prefix, part in parts.items()
        for name in vars(type(part))
        if not name.startswith("_")
    ]
    return table(["Method", "Does"], [_row(*one) for one in (*methods, ("request", client.request))])


def _row(name, method):
    parameters = inspect.signature(method).parameters.values()
    written = ", ".join(one.name if one.default is one.empty else f"{one.name}=" for one in parameters)
    return f"`{name}({written})`", inspect.getdoc(method).removesuffix(".")
