"""What the new files say."""

import io
import re
import sys
from collections.abc import Sequence
from textwrap import indent
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from sayso.cli.init.servers import Imported
from sayso.visible import revealed

SCHEMA_FILE = "sayso.schema.json"
SCRIPT_FILE = "sayso.script.yaml"

SCRIPT = """\
# The replies where `provider: auto` finds no model. Once you have one, remove this file and model.script.
turns:
  - replies:
      - say: >-
          I am a script, because Sayso found no model. Put ANTHROPIC_API_KEY, OPENAI_API_KEY or
          GOOGLE_GENERATIVE_AI_API_KEY in .env, or start Ollama, and then start Sayso again.
"""

_START = f"""\
# yaml-language-server: $schema=./{SCHEMA_FILE}
#
# `sayso check` tries this file, and `sayso serve` serves it.
# ${{NAME}} in a value comes from the environment, or from the .env beside this file.

systemPrompt: |
  You are a helpful assistant. Today is {{{{today}}}}.
  Use your tools where they help, and say so when a call was denied.

model:
  # The first that works: a hosted model whose key is set (ANTHROPIC_API_KEY, OPENAI_API_KEY or
  # GOOGLE_GENERATIVE_AI_API_KEY), Ollama, a model on this machine, or else the script.
  # For a deployment, replace both lines with a provider and a name.
  provider: auto
  script: {SCRIPT_FILE}

"""

_NO_SERVERS = """\
# The agent's tools. `sayso init --from FILE` imports them from a desktop client.
# mcpTools:
#   - name: files
#     transport: stdio
#     command: npx
#     args: [-y, "@modelcontextprotocol/server-filesystem", ./notes]
#   - name: crm
#     transport: http
#     url: https://crm.example.com/mcp
#     headers: {Authorization: "Bearer ${CRM_TOKEN}"}
"""

_ABOUT_SERVERS = """\
# Sayso starts even if an optional server does not. A prefix goes before the names of a server's tools.
# Beside its env, a command inherits only HOME, LOGNAME, PATH, SHELL, TERM and USER.
"""

_SAFETY = """
safety:
  approval:
    # Every call waits for a person, unless a rule says otherwise. Deny beats ask, and ask beats allow.
    # `sayso policy test sayso.yaml` shows what a change would have done to past calls.
    mode: all
"""

_EXAMPLE_RULES = """\
- {tool: list_directory, action: allow}
- {tool: refund, when: "args.amount > 500", action: ask, approvers: ["role:finance"]}
- {tool: "*delete*", action: deny, reason: Never from an agent.}
"""

_CAPABILITIES = """
# Each of these switches something on.
# workspace: {}   # a folder, with file tools and sandboxed commands
# askUser: {}     # questions to the user
# tasks: {}       # a list of the work in hand
# memory: {}      # notes that outlast a conversation
"""


def config_text(servers: Sequence[Imported]) -> str:
    rules = "".join(_items(one.rules, is_on=not one.obstacle, depth=6) for one in servers if one.rules)
    has_rules = any(one.rules and not one.obstacle for one in servers)
    safety = f"{_SAFETY}    {'' if has_rules else '# '}rules:\n{rules}"
    examples = indent(_EXAMPLE_RULES, "      # ")
    return _START + (_servers_text(servers) if servers else _NO_SERVERS) + safety + examples + _CAPABILITIES


def _servers_text(servers: Sequence[Imported]) -> str:
    text = _ABOUT_SERVERS + ("# " if all(one.obstacle for one in servers) else "") + "mcpTools:\n"
    for server in servers:
        left_out = [f"{server.name} is left out, because {server.obstacle}."] if server.obstacle else []
        text += "".join(f"  # {revealed(line)}\n" for line in (*left_out, *server.notes))
        text += _items([server.entry], is_on=not server.obstacle, depth=2) if server.entry else ""
    return text


def _items(items: Sequence[Any], *, is_on: bool, depth: int) -> str:
    yaml, stream = YAML(), io.StringIO()
    yaml.width = sys.maxsize
    yaml.dump(_quoted(items), stream)
    return indent(stream.getvalue(), " " * depth + ("" if is_on else "# "))


def _quoted(value: Any) -> Any:
    """Within double quotes a value stays on one line, and so can be commented out."""
    if isinstance(value, dict):
        return {_quoted(key): _quoted(item) for key, item in value.items()}
    if isinstance(value, list):
        items = CommentedSeq(map(_quoted, value))
        if all(isinstance(item, str) for item in value):
            items.fa.set_flow_style()
        return items
    is_plain = not isinstance(value, str) or re.fullmatch(r"[A-Za-z][A-Za-z0-9_./-]*", value)
    return value if is_plain else DoubleQuotedScalarString(value)
