"""The variables that the new file refers to, and the `.env` that is to hold them."""

import itertools
import os
import re
import tempfile
import unicodedata
from collections import ChainMap
from pathlib import Path

from sayso.config.environment import load_dotenv
from sayso.config.files import decode

_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n", "\r": r"\r"})


class Variables:
    def __init__(self, config_path: Path) -> None:
        self.path = config_path.with_name(".env")
        self.added: dict[str, str] = {}
        self._stored: dict[str, str] = {}
        load_dotenv(config_path, self._stored)
        self.values = ChainMap(dict(os.environ), self._stored, self.added)
        """As Sayso would find them now."""

    def keep(self, value: str, server: str, label: str) -> str:
        """The name of a variable with this value. It ends in `label`, by which Sayso knows a secret."""
        owner, label = words_of(server).upper(), words_of(label).upper()
        for number in itertools.count(1):
            parts = ("MCP", "" if label.startswith(f"{owner}_") else owner, str(number) * (number > 1), label)
            name = "_".join(filter(None, parts))
            if name not in self.values:
                self.added[name] = value
            if self.values[name] == value and (name in self.added or name in self._stored):
                break
        return name

    def save(self) -> None:
        """The old lines stay, and the file is replaced only once the new one is whole."""
        path = self.path.resolve()
        text = decode(path.read_bytes())[0].removesuffix("\x1a") if path.exists() else ""
        text += "\n" * (text[-1:] not in ("", "\n"))
        text += "".join(f"{name}={_quoted(value)}\n" for name, value in self.added.items())
        with tempfile.TemporaryDirectory(dir=path.parent) as private:
            with (draft := Path(private, path.name)).open("wb") as file:
                draft.chmod(0o600)
                file.write(text.encode())
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)


def words_of(text: str) -> str:
    """Its ASCII letters and digits, joined by underscores."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "_".join(re.findall(r"[A-Za-z0-9]+", plain))


def _quoted(value: str) -> str:
    """In single quotes where that will do, since a shell or Compose reads those the same way."""
    return f'"{value.translate(_ESCAPES)}"' if re.search(r"['\\\r\n]", value) else f"'{value}'"
