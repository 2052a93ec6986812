"""Finding the data that `serve` keeps, without loading the whole file, whose variables may be unset here."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sayso.config.environment import find_config, load_dotenv
from sayso.config.expansion import Expansion
from sayso.config.files import UnreadableFileError, read_text
from sayso.config.yaml12 import InvalidYamlError, parse_yaml
from sayso.errors import ConfigError, SaysoError
from sayso.store import folder
from sayso.store.location import Location, locate
from sayso.telemetry.logs import configure_logs

_NAME_THE_DATA = "Name the server's file with --config, or set SAYSO_DATA_DIR as it is set for the server."


class NoLocalDataError(SaysoError):
    """Nothing says which agent is meant."""


@dataclass(frozen=True)
class LocalData:
    config_path: Path
    environ: Mapping[str, str]
    """With the `.env` beside the file."""
    database_url: str | None

    @property
    def data_dir(self) -> Path:
        return folder.find_data_dir(self._configured_folder, self.config_path)

    @property
    def database(self) -> Location:
        return locate(self.data_dir, self.database_url, self.config_path)

    def existing_database(self) -> Location:
        if not (self.database.url or os.access(self.database.path, os.R_OK)):
            raise SaysoError(f"there is no database that you can read at {self.database}. {_NAME_THE_DATA}")
        return self.database

    def create_folder(self) -> None:
        folder.prepare_data_dir(self._configured_folder, self.config_path)

    def admin_key(self) -> str:
        return self._key("admin", "SAYSO_ADMIN_KEY", folder.ADMIN_KEY_FILE, " Or set SAYSO_KEY.")

    def audit_key(self) -> str:
        return self._key("audit", "SAYSO_AUDIT_KEY", folder.AUDIT_KEY_FILE)

    def _key(self, kind: str, variable: str, file_name: str, other_way: str = "") -> str:
        if key := self.environ.get(variable):
            return key.strip()
        path = self.data_dir / file_name
        try:
            return path.read_text(errors="replace").strip()
        except OSError as error:
            raise SaysoError(
                f"cannot read the {kind} key {path}: {error.strerror}. `sayso serve` makes it at its first "
                f"start, unless {variable} is set. {_NAME_THE_DATA}{other_way}"
            ) from None

    @property
    def _configured_folder(self) -> Path | None:
        named = self.environ.get("SAYSO_DATA_DIR")
        return Path(named).expanduser() if named else None


def find_local_data(config: Path | None) -> LocalData:
    """Creates nothing."""
    # Reading a file may log a warning, which must not land among the results on stdout.
    configure_logs("error", "sayso", "")
    environ = dict(os.environ)
    try:
        path = find_config(config, environ)
    except ConfigError:
        if not environ.get("SAYSO_DATA_DIR"):
            raise NoLocalDataError(f"there is no sayso.yaml in this folder. {_NAME_THE_DATA}") from None
        return LocalData(Path("sayso.yaml"), environ, environ.get("SAYSO_DATABASE_URL") or None)
    load_dotenv(path, environ)
    return LocalData(path, environ, environ.get("SAYSO_DATABASE_URL") or _storage_url(path, environ))


def _storage_url(path: Path, environ: Mapping[str, str]) -> str | None:
    try:
        root = parse_yaml(read_text(path)).root
    except UnreadableFileError as error:
        raise ConfigError(f"could not read config at {path}: {error}. {_NAME_THE_DATA}") from None
    except InvalidYamlError as error:
        raise ConfigError(f"config at {path} is not valid YAML: {error}") from None
    match root:
        case {"storage": {"url": str(written)}}:
            expansion = Expansion(environ)
            url = str(expansion.expand(written))
            if unset := ", ".join(expansion.unset):
                raise ConfigError(f"storage.url in {path} needs {unset}. Set it as it is set for the server.")
            return url
    return None
