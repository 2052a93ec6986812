"""Finding the function that an entry of `pythonTools` names."""

import difflib
import hashlib
import os
import pkgutil
import sys
import traceback
from importlib import import_module, util
from importlib.machinery import PathFinder
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from sayso.config.python_settings import PythonToolSettings
from sayso.errors import ConfigError

_folders: set[str] = set()
"""Those that tools have been imported from."""


def function_of(entry: PythonToolSettings, beside: Path) -> Any:
    """It runs the module's code."""
    place, _, name = entry.function.rpartition(":")
    file = entry.file_in(beside)
    if file and not file.is_file():
        raise ConfigError(f"pythonTools names {place}, but there is no file {file}. Correct the path.")
    # At the end, so that a `queue.py` of the user's hides nothing that Sayso imports later.
    if (folder := str(file.parent if file else beside.resolve())) not in sys.path:
        sys.path.append(folder)
    _folders.add(folder)
    try:
        module = _module_in(file) if file else import_module(place)
    except (Exception, SystemExit) as error:
        raise ConfigError(f"pythonTools cannot import {place}: {_explained(error)}") from None
    _refuse_namesakes(folder, file)
    try:
        return attrgetter(name)(module)
    except AttributeError:
        close = difflib.get_close_matches(name, dir(module), n=1)
        advice = f"Did you mean {close[0]}?" if close else "Correct the name after the colon."
        raise ConfigError(
            f"pythonTools names {entry.function}, but {place} has no {name}. {advice}"
        ) from None


def _refuse_namesakes(folder: str, file: Path | None) -> None:
    """A process has one module of each name, so `import db` would give another folder's."""
    for _, name, _ in pkgutil.iter_modules([folder]):
        loaded = getattr(sys.modules.get(name), "__file__", None)
        for other in _folders - {folder} if loaded and not (file and file.stem == name) else ():
            if (theirs := PathFinder.find_spec(name, [other])) and theirs.origin == loaded:
                raise ConfigError(
                    f"pythonTools finds a module {name} in both {folder} and {other}. Rename one of them."
                )


def _module_in(file: Path) -> ModuleType:
    """Under its own name where that is free, so that a neighbour which imports it gets the same module."""
    name = file.stem
    known = util.find_spec(name) if name.isidentifier() else None
    if known and known.origin and Path(known.origin).resolve() == file:
        return import_module(name)
    name = f"sayso_tools_{hashlib.sha256(os.fsencode(file)).hexdigest()[:12]}"
    if name not in sys.modules:
        spec = util.spec_from_file_location(name, file)
        assert spec and spec.loader
        sys.modules[name] = util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _explained(error: BaseException) -> str:
    frames = [one for one in traceback.extract_tb(error.__traceback__) if one.name == "<module>"]
    place = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
    said = f"{type(error).__name__}: {error}"
    if isinstance(error, ModuleNotFoundError):
        return f"{said}{place}. Install it for {sys.executable}, which runs Sayso."
    if isinstance(error, SyntaxError | ValueError) and any(word in said for word in ("null bytes", "utf-8")):
        return f"{said}. Python needs the file saved as UTF-8."
    return f"{said}{'' if isinstance(error, SyntaxError) else place}."
