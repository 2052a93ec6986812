"""Loading the YAML file: parse, expand variables, check keys, compile the schema, try the prompt."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sayso import jsontext
from sayso.config.expansion import Expansion
from sayso.config.files import UnreadableFileError, read_text
from sayso.config.problems import describe_problems, dotted
from sayso.config.secrets import secrets_in_environment, secrets_in_settings
from sayso.config.settings import TOOL_KEYS, GatewayOnlySettings, Settings
from sayso.config.template import STRICT_ROOTS, Template, TemplateError
from sayso.config.yaml12 import Document, InvalidYamlError, parse_yaml
from sayso.errors import ConfigError
from sayso.ids import now_ms, timestamp
from sayso.json_schema import InvalidSchemaError, Schema
from sayso.telemetry.redaction import register_configured_secrets


@dataclass(frozen=True)
class Config:
    path: Path
    settings: Settings
    prompt: Template
    output_schema: Schema | None
    working_directory: str
    hash: str
    """Of the file's content as written, so no secret goes into it."""

    def render_prompt(self, context: dict[str, Any] | None = None, *, strict: bool = True) -> str:
        now = timestamp(now_ms())
        own = self.settings.prompt_vars
        built_in = {"now": now, "today": now[:10], "cwd": self.working_directory}
        return self.prompt.render(
            {**built_in, "config": own, "request": context or {}, **own},
            strict_roots=STRICT_ROOTS if strict else (),
        )


def load_config(path: Path, environ: Mapping[str, str]) -> Config:
    document = read_document(path, "config")
    expansion = Expansion({"SAYSO_PYTHON": sys.executable, **environ})
    expanded = expansion.expand({} if document.root is None else document.root)
    register_configured_secrets(secrets_in_environment(environ, chain.from_iterable(expansion.used.values())))
    if unset := expansion.unset:
        places = (
            f"\n  {path}:{document.line_of(at)}: {dotted(at)} needs {name}" for name, at in unset.items()
        )
        raise ConfigError(
            f"config references unset environment variable(s): {', '.join(unset)}{''.join(places)}\n"
            "Set them in the environment, or in a .env file beside the config."
        )
    try:
        settings = _kind_of(expanded).model_validate(expanded)
    except ValidationError as error:
        problems = describe_problems(error, Settings, str(path), document, expansion.used)
        raise ConfigError(f"config failed validation:{problems}") from None
    register_configured_secrets(secrets_in_settings(settings))

    try:
        schema = settings.output.json_schema if settings.output else None
        output_schema = None if schema is None else Schema(schema, draft_7=True, formats=True)
    except InvalidSchemaError as error:
        line = document.line_of(("output", "schema"))
        raise ConfigError(f"output.schema is not a valid JSON Schema: {error} ({path}:{line})") from None
    digest = jsontext.fingerprint(document.root)
    try:
        config = Config(
            path, settings, Template(settings.system_prompt), output_schema, str(Path.cwd()), digest
        )
        config.render_prompt(strict=False)
    except TemplateError as error:
        place = f"the prompt starts at {path}:{document.line_of(('systemPrompt',))}"
        raise ConfigError(f"systemPrompt is not a valid Handlebars template: {error} ({place})") from None
    return config


def _kind_of(document: Any) -> type[Settings]:
    keys = set(document) if isinstance(document, dict) else set()
    has_only_tools = keys.intersection(TOOL_KEYS) and not keys & {"model", "systemPrompt"}
    return GatewayOnlySettings if has_only_tools else Settings


def read_document(path: Path, kind: str) -> Document:
    try:
        return parse_yaml(read_text(path))
    except UnreadableFileError as error:
        raise ConfigError(f"could not read {kind} at {path}: {error}") from None
    except InvalidYamlError as error:
        raise ConfigError(f"{kind} at {path} is not valid YAML: {error}") from None
