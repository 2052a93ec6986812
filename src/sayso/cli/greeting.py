"""What `sayso serve` tells a person to try. Each line works as pasted in any folder, and holds no key."""

import shlex
import sys
from pathlib import Path

from sayso import jsontext
from sayso.config.environment import Environment
from sayso.config.loader import Config


def greeting(config: Config, environment: Environment, url: str) -> str:
    opener = (config.settings.agent.starters or ["What can you do?"])[0]
    body = jsontext.dumps({"messages": [{"role": "user", "content": opener}]})
    curl = f"curl -N {shlex.quote(f'{url}/invoke')} -d {shlex.quote(body)}"
    if config.settings.auth:
        curl += f' -H "Authorization: Bearer $({_command(config, environment, "keys", "admin")})"'
    where = "In another terminal"
    if environment.admin_key:
        where += " with the same SAYSO_ADMIN_KEY (a .env beside the file will do)"
    return (
        f"\nSayso is ready at {url}. Ctrl-C stops it.\n{where}, talk to the agent and approve its calls:"
        f"\n\n  {_command(config, environment, 'chat', '--url', url)}"
        f"\n\nOr watch the raw event stream:\n\n  {curl}\n"
    )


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
