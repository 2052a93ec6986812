"""`sayso check`: try everything that the file names, without running a tool or touching the data folder."""

import json
import os
from contextlib import AsyncExitStack
from dataclasses import asdict, dataclass, field
from pathlib import Path

import uvloop
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sayso import app
from sayso.cli import startup
from sayso.cli.terminal import complain, inert
from sayso.config.environment import Environment, find_config
from sayso.config.loader import Config
from sayso.config.model_settings import ModelSettings
from sayso.engine.cautions import cautions
from sayso.errors import SaysoError
from sayso.gate.policy import Policy
from sayso.providers.client import ModelClient
from sayso.server.readiness import probe
from sayso.store.location import require_driver
from sayso.telemetry.redaction import redact
from sayso.tools.catalog import ToolSource
from sayso.visible import revealed

# A person is waiting, not a load balancer, and a local model may have to be loaded first.
_MIN_PROBE_SECONDS = 30
_HELPERS = {"safety.compaction.model": "summary model"}
_STYLES = {"ok": "green", "warning": "yellow", "fault": "red", "deny": "red", "allow": "green"}


@dataclass
class _Report:
    checks: list[dict[str, str]] = field(default_factory=list)
    tools: list[dict[str, str]] = field(default_factory=list)

    def add(self, status: str, subject: str, detail: object) -> None:
        self.checks.append({"status": status, "subject": subject, "detail": redact(str(detail))})


def check_command(file: Path | None, as_json: bool) -> int:
    os.environ.setdefault("LOG_LEVEL", "warn")
    startup.start_logging()
    report = _Report()
    try:
        config, environment = startup.load(find_config(file, os.environ))
    except SaysoError as error:
        report.add("fault", "config", error)
    else:
        report.add("ok", "config", config.path)
        _check_database(config, environment, report)
        with startup.printing_aside():
            uvloop.run(_check(config, environment, report))
    is_ok = all(check["status"] != "fault" for check in report.checks)
    if as_json:
        print(json.dumps({"ok": is_ok, **asdict(report)}, indent=2))
    else:
        _print(report)
    return 0 if is_ok else 1


def _check_database(config: Config, environment: Environment, report: _Report) -> None:
    try:
        database = app.find_data(config, environment).database
        if database.url:
            require_driver()
            from sayso.store.postgres.probing import describe

            report.add("ok", "database", describe(database))
    except SaysoError as error:
        report.add("fault", "database", error)


async def _check(config: Config, environment: Environment, report: _Report) -> None:
    settings = config.settings
    async with AsyncExitStack() as resources:
        models = [("model", settings.model), *(("fallback", one) for one in settings.model.fallbacks)]
        models += [("model", one) for one in settings.models]
        models += [(_HELPERS.get(key, key), one) for key, one in settings.helper_models.items()]
        for role, model in models:
            if not settings.is_gateway_only:
                fault = await _try_model(model, config, environment, resources)
                subject = f"{role} {model.provider} {model.name}".rstrip()
                report.add("fault" if fault else "ok", subject, fault or "answers")
        await _check_tools(config, environment, resources, report)
    try:
        app.open_channels(config)
    except SaysoError as error:
        report.add("fault", "notifications", error)


async def _try_model(
    settings: ModelSettings, config: Config, environment: Environment, resources: AsyncExitStack
) -> str | None:
    try:
        candidate = await app.open_candidate(settings, config, complain, resources)
    except SaysoError as error:
        return str(error)
    return await probe(ModelClient([candidate]), max(environment.probe_timeout, _MIN_PROBE_SECONDS))


async def _check_tools(
    config: Config, environment: Environment, resources: AsyncExitStack, report: _Report
) -> None:
    servers = app.mcp_servers(config, environment, resources)
    for server in servers:
        subject = f"MCP server {server.settings.name}"
        try:
            await server.start()
        except SaysoError as error:
            report.add("fault", subject, error)
            continue
        for fault in server.faults:
            report.add("warning" if server.settings.optional else "fault", subject, fault)
        if not server.faults:
            report.add("ok", subject, f"{len(server.tools)} tools over {server.settings.transport}")
    try:
        sources: list[ToolSource] = [*servers]
        for key, source in (await app.own_sources(config, resources)).items():
            sources.append(source)
            for fault in source.faults:
                report.add("warning", key, fault)
            report.add("ok", key, f"{len(source.tools)} tools")
        tools, capabilities = await app.inspect_tools(config, environment, sources, resources)
    except SaysoError as error:
        report.add("fault", "tools", error)
        return
    if capabilities.commands and (no_sandbox := await capabilities.commands.sandbox_fault()):
        report.add("fault", "sandbox", no_sandbox)
    for subject, check in capabilities.checks.items():
        found = await check()
        report.add("fault" if found else "ok", subject, found or "works")
    policy, specs = Policy(config.settings.safety), [tool.spec for tool in tools]
    report.tools = [
        {"name": spec.name, "server": spec.server, "verdict": " or ".join(policy.possible_actions(spec))}
        for spec in specs
    ]
    for warning in cautions(config.settings, specs):
        report.add("warning", "policy", warning)


def _print(report: _Report) -> None:
    console = Console(soft_wrap=True, highlight=False)
    for check in report.checks:
        status = Text(f"{check['status']:<8}", _STYLES[check["status"]])
        console.print(status + Text(inert(f"{check['subject']}: {check['detail']}")))
    if report.tools:
        table = Table("Tool", "Server", "Gate", box=None, pad_edge=False)
        for column in table.columns:
            column.overflow = "fold"
        for tool in report.tools:
            verdict = Text(tool["verdict"], _STYLES.get(tool["verdict"], "yellow"))
            table.add_row(Text(revealed(tool["name"])), Text(revealed(tool["server"])), verdict)
        console.line()
        console.print(table, soft_wrap=False)
