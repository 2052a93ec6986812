"""Where an agent keeps its data, and the keys that lie there."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from sayso.config.environment import Environment
from sayso.config.loader import Config
from sayso.store import folder
from sayso.store.location import Location, locate
from sayso.telemetry.redaction import register_secrets


@dataclass(frozen=True)
class Data:
    folder: Path
    database: Location

    async def key(self, given: str | None, file: str) -> str:
        """Unless one is given, that in the folder, which is made on first use."""
        key = given or await asyncio.to_thread(folder.kept_key, self.folder, file)
        register_secrets([key])
        return key


def find_data(config: Config, environment: Environment) -> Data:
    """Creates nothing."""
    return _in(folder.find_data_dir(environment.data_dir, config.path), config, environment)


async def prepare_data(config: Config, environment: Environment) -> Data:
    return await asyncio.to_thread(
        lambda: _in(folder.prepare_data_dir(environment.data_dir, config.path), config, environment)
    )


def _in(data_dir: Path, config: Config, environment: Environment) -> Data:
    url = environment.database_url or config.settings.storage.url
    return Data(data_dir, locate(data_dir, url, config.path))
