"""The data folder."""

import hashlib
import os
from pathlib import Path

from sayso.errors import StartupError


def prepare_data_dir(configured: Path | None, config_path: Path) -> Path:
    """Create the folder if need be: the configured one, else one beside the config, else the user's."""
    config_path = config_path.absolute()
    candidates = [configured] if configured else [config_path.parent / ".sayso", _user_folder(config_path)]
    failures = []
    for folder in candidates:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            failures.append(f"{folder} ({error.strerror})")
            continue
        if os.access(folder, os.W_OK | os.X_OK):
            return folder
        failures.append(f"{folder} (not writable)")
    raise StartupError(
        f"cannot keep data in {' or in '.join(failures)}. Set SAYSO_DATA_DIR to a writable folder."
    )


def _user_folder(config_path: Path) -> Path:
    base = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")  # noqa: PTH111
    # One folder for each config, so that two agents never share approvals.
    return Path(base, "sayso", hashlib.sha256(os.fsencode(config_path)).hexdigest()[:16])
