"""The `.env` of an agent that may not be the only one in its process."""

import os
from pathlib import Path

from sayso.config.environment import load_dotenv
from sayso.errors import ConfigError

_added: dict[str, tuple[Path, str]] = {}
"""What a `.env` has put into `os.environ`: by name, its folder and the value."""


def variables_for(config_path: Path) -> dict[str, str]:
    """Without those of another agent's `.env`. Its own also go into `os.environ`, for SDKs and tools."""
    added = {name: entry for name, entry in _added.items() if os.environ.get(name) == entry[1]}
    real = {name: value for name, value in os.environ.items() if name not in added}
    load_dotenv(config_path, variables := dict(real))
    own, folder = {name: variables[name] for name in variables.keys() - real.keys()}, config_path.parent
    for name in sorted(own.keys() & added.keys()):
        if added[name][0] != folder and added[name][1] != own[name]:
            raise ConfigError(
                f"the .env files in {added[name][0]} and {folder} give {name} different values, but a "
                "process has one environment. Give the variable two names, or each agent a process."
            )
    os.environ.update(own)
    _added.update({name: (folder, value) for name, value in own.items()})
    return variables
