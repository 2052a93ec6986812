"""What a sandbox sees of the host's files. Everything here touches the disk."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from sayso.tools.builtin.workspace.confinement import MOUNT_POINT

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store")
# Not the whole of /etc: it holds passwords, and the tokens of package registries.
_IN_ETC = (
    *("alternatives", "ld.so.*", "ld-musl-*", "localtime", "timezone", "os-release", "debian_version"),
    *("passwd", "group", "nsswitch.conf", "hosts", "host.conf", "resolv.conf", "gai.conf"),
    *("services", "protocols", "mime.types", "magic", "terminfo", "fonts", "locale.alias"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies"),
    *("pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "java*", "python3*", "perl", "maven/m2.conf"),
)
_NEVER = (
    *("/proc", "/sys", "/dev", MOUNT_POINT, "/run/secrets", "/etc/shadow", "/etc/gshadow", "/etc/sudoers"),
    *("/etc/security/opasswd", "/etc/ssh", "/etc/ssl/private", "/etc/pki/tls/private"),
    *("~/.ssh", "~/.gnupg", "~/.aws", "~/.azure", "~/.config/gcloud", "~/.kube", "~/.docker", "~/.netrc"),
)
# Full of sockets, which a read-only mount does not close. Something inside them can still be named.
_NEVER_WHOLE = (Path("/tmp"), Path("/run"))
# Not a program's whole prefix, which may be somebody's home.
_PARTS_OF_AN_INSTALLATION = ("bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg")
_MAX_LINKS = 40


def find_program(name: str) -> Path | None:
    found = shutil.which(_absolute(name) if "/" in name else name)
    return _absolute(found) if found else None


def wanted_paths(programs: Iterable[Path], mounts: Iterable[str]) -> list[Path]:
    return [
        *map(Path, _SYSTEM),
        *(path for pattern in _IN_ETC for path in Path("/etc").glob(pattern)),
        *(path for program in (Path(sys.executable), *programs) for path in _installation_of(program)),
        *map(_absolute, mounts),
    ]


def _installation_of(program: Path) -> Iterator[Path]:
    """At each step of its links, since a virtual environment needs both itself and its Python."""
    for _ in range(_MAX_LINKS):
        yield program
        prefix = program.parent.parent
        if packages := next((one for one in program.parents if one.name == "node_modules"), None):
            yield packages
        elif program.parent.name == "bin":
            yield from (prefix / part for part in _PARTS_OF_AN_INSTALLATION)
            if base := _base_python(prefix):
                yield from (base / part for part in _PARTS_OF_AN_INSTALLATION)
        if not program.is_symlink():
            return
        program = Path(os.path.normpath(program.parent.resolve() / program.readlink()))


def _base_python(prefix: Path) -> Path | None:
    with suppress(OSError):
        for line in (prefix / "pyvenv.cfg").read_text(errors="replace").splitlines():
            key, _, value = line.partition("=")
            if key.strip() == "home" and value.strip().startswith("/"):
                return Path(value.strip()).parent
    return None


def mount_options(wanted: Iterable[Path], private: Sequence[Path], workspaces: Path) -> list[str]:
    """Bubblewrap's options that show the wanted paths, read-only, less what is private.

    A folder with something private in it is put together from its other entries. To cover the private one
    instead would show it again as soon as somebody replaced it, as editors do.
    """
    hidden = [*private, *(_real(_absolute(path)) for path in _NEVER)]

    def is_hidden(path: Path) -> bool:
        return any(path.is_relative_to(one) for one in (*hidden, workspaces))

    # What lies beside a hidden path under its name: a database's log, a backup, `.env.local`.
    companions = tuple(f"{one}{joint}" for one in hidden for joint in "-.~")

    def show(path: Path) -> Iterator[str]:
        if is_hidden(path) or path in _NEVER_WHOLE:
            return
        if path.is_symlink():
            yield from ("--symlink", str(path.readlink()), str(path))
        elif any(one.is_relative_to(path) for one in (*hidden, workspaces)):
            with suppress(OSError):
                for entry in sorted(path.iterdir()):
                    if not str(entry).startswith(companions):
                        yield from show(entry)
        elif path.is_dir() or path.is_file():
            yield from ("--ro-bind-try", str(path), str(path))

    targets = {path: _real(path) for path in wanted if os.access(path, os.F_OK)}
    options: list[str] = []
    placed: list[Path] = []
    for path in sorted({*targets, *targets.values()}):
        if is_hidden(path) or path in _NEVER_WHOLE or any(path.is_relative_to(one) for one in placed):
            continue
        placed.append(path)
        target = targets.get(path, path)
        options += show(path) if target == path else ("--symlink", str(target), str(path))
    return options


def _absolute(path: str) -> Path:
    """With its links as they are. It does not raise for a user without a home, as `Path` would."""
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))
