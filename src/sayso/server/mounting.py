"""Serving under a prefix of another program's."""

from urllib.parse import quote

from starlette.types import Scope


def without_prefix(scope: Scope) -> Scope:
    """Taken off once and for all, so that the door and the router cannot disagree about a path."""
    prefix, path = scope.get("root_path", "").rstrip("/"), scope["path"]
    if prefix and f"{path}/".startswith(f"{prefix}/"):
        path = path.removeprefix(prefix) or "/"
    own = {
        "root_path": "",
        "path": path,
        "raw_path": quote(path, errors="replace").encode(),
        "path_params": {},
    }
    # Starlette makes `request.base_url` from this.
    return {**scope, **own, "app_root_path": prefix}


def prefix_of(scope: Scope) -> str:
    """As it stands in an address. Empty unless Sayso is mounted."""
    return quote(scope.get("app_root_path", ""))
