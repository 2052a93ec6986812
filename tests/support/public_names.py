"""Every name that a user's program or file can depend on, a line each."""

import inspect
from typing import get_args

import sayso
from docs.reference.commands import all_commands
from docs.reference.keys import all_keys
from sayso import types
from sayso.server.api.routers import describe_all


def public_names():
    return sorted(
        {*_of_the_api(), *_of_the_commands(), *_of_python(), *(f"key {path}" for path in all_keys())}
    )


def _of_the_api():
    for path, item in describe_all()["paths"].items():
        for method, operation in item.items():
            yield (route := f"route {method.upper()} {path}")
            yield from (
                f"{route} {one['name']}" for one in operation.get("parameters", ()) if one["in"] != "path"
            )
    for event in get_args(types.Event):
        yield from (f"event {event.__struct_config__.tag} {name}" for name in event.__struct_encode_fields__)


def _of_the_commands():
    for name, command in all_commands():
        yield f"command {name}"
        options = (one for one in command.params if one.param_type_name == "option")
        yield from (f"command {name} {flag}" for option in options for flag in option.opts)


def _of_python():
    yield from (f"python {module.__name__}.{name}" for module in (sayso, types) for name in module.__all__)
    parts = vars(sayso.Client("http://127.0.0.1", "a-key-that-is-never-sent"))
    owners = {name: getattr(sayso, name) for name in ("Sayso", "Client", "ToolContext")}
    owners |= {f"Client.{name}": type(part) for name, part in parts.items() if not name.startswith("_")}
    for title, owner in owners.items():
        for name, method in inspect.getmembers(owner, inspect.isfunction):
            if not name.startswith("_") or (name == "__init__" and "." not in title):
                taken = (one for one in inspect.signature(method).parameters if not one.startswith("_"))
                yield from (f"python {title}.{name} {one}" for one in taken)
    for name in types.__all__:
        if not name.endswith("Event"):
            yield from (
                f"python {name}.{field}" for field in getattr(getattr(types, name), "__struct_fields__", ())
            )
