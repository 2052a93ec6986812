"""A peer that is a `server.py` with a virtual environment of its own."""

from importlib.metadata import distributions
from pathlib import Path

from benchmarks.contenders.base import PEERS_FOLDER, Agent, BenchmarkError, Contender, Launch

_NO_CALLS_HOME = {
    "AGNO_TELEMETRY": "false",
    "DO_NOT_TRACK": "1",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "LANGSMITH_TRACING": "false",
    "PYDANTIC_AI_NO_BANNER": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}


class PythonPeer(Contender):
    folder_name: str
    packages: tuple[str, ...]
    """Those whose versions the report gives."""

    def launch(self, agent: Agent, folder: Path) -> Launch:
        home = PEERS_FOLDER / self.folder_name
        python = home / ".venv" / "bin" / "python"
        if not python.exists():
            raise BenchmarkError(f"{python} is missing. Run `make bench`.")
        return Launch([str(python), str(home / "server.py"), agent.as_json()], _NO_CALLS_HOME)

    def versions(self) -> str:
        [site] = (PEERS_FOLDER / self.folder_name).glob(".venv/lib/*/site-packages")
        installed = {one.name: one.version for one in distributions(path=[str(site)])}
        return ", ".join(f"{name} {installed[name]}" for name in (*self.packages, "openai", "uvicorn"))
