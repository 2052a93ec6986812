"""What `sayso serve` tells a person to try. Each line works as pasted in any folder, and holds no key."""

import os
import shlex
import sys
import threading
from pathlib import Path

from sayso import jsontext
from sayso.config.environment import Environment
from sayso.config.loader import Config


def greeting(config: Config, environment: Environment, url: str, link: str | None) -> str:
    opener = (config.settings.agent.starters or ["What can you do?"])[0]
    body = jsontext.dumps({"messages": [{"role": "user", "content": opener}]})
    curl = f"curl -N {shlex.quote(f'{url}/invoke')} -d {shlex.quote(body)}"
    if config.settings.auth:
        curl += f' -H "Authorization: Bearer $({_command(config, environment, "keys", "admin")})"'
    where = "In another terminal"
    if environment.admin_key:
        where += " with the same SAYSO_ADMIN_KEY (a .env beside the file will do)"
    console = f"Open the console. This link signs you in once, within the hour:\n\n  {link}"
    if link is None:
        key = _command(config, environment, "keys", "admin")
        console = f"Open the console there, and sign in with the key that this prints:\n\n  {key}"
    return (
        f"\nSayso is ready at {url}. Ctrl-C stops it.\n{console}\n\n"
        f"{where}, talk to the agent and approve its calls:"
        f"\n\n  {_command(config, environment, 'chat', '--url', url)}"
        f"\n\nOr watch the raw event stream:\n\n  {curl}\n"
    )


def open_in_browser(link: str) -> None:
    """Only on a desktop: elsewhere a text browser would take over the terminal."""
    if sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        threading.Thread(target=_open, args=[link], daemon=True).start()


def _open(link: str) -> None:
    import webbrowser

    webbrowser.open(link)


def _command(config: Config, environment: Environment, *arguments: str) -> str:
    program = Path(sys.argv[0]).absolute()
    words = [sys.executable, "-m", "sayso"] if program.suffix == ".py" else [str(program)]
    variables = []
    if environment.data_dir:
        variables.append(f"SAYSO_DATA_DIR={environment.data_dir.absolute()}")
    # The URL of any other database may hold a password.
    if environment.database_url and environment.database_url.startswith("sqlite:"):
        variables.append(f"SAYSO_DATABASE_URL={environment.database_url}")
    setting = ["env", *variables] if variables else []
    return shlex.join([*setting, *words, *arguments, "--config", str(config.path.absolute())])
