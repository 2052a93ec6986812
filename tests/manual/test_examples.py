"""Every example in the README and the manual is one that the real code accepts."""

import json
import re
import subprocess
from typing import get_args

import jsonschema_rs
import pytest

from docs.reference.shapes import api
from sayso.config.loader import load_config
from sayso.config.yaml12 import parse_yaml
from sayso.providers.scripted import ScriptedModel
from sayso.server.api.event_types import ServerEvent
from tests.manual.command_lines import calls_of, parse
from tests.manual.pages import MANUAL, blocks
from tests.support.needs import ROOT

CHECKED = ("yaml", "json", "sh", "console")
EXEMPT = {
    ("approvals.md", "text"): "a diagram of the gate",
    ("operations.md", "text"): "a diagram of the spans",
    ("python.md", "python"): "test_python_page.py runs them",
    ("front-ends.md", "js"): "tests/scenarios/front_ends/test_page.py runs all but CopilotKit's",
}
MINIMAL = {"systemPrompt": "Be brief.", "model": {"provider": "ollama", "name": "any"}}
EVENTS = {event.__struct_config__.tag: event.__name__ for event in get_args(ServerEvent)}
TARGETS = re.findall(r"^([\w-]+):(?!=)", (ROOT / "Makefile").read_text(), re.MULTILINE)


def each(name, things):
    return pytest.mark.parametrize(name, things, ids=str)


def test_every_block_is_checked_or_exempt():
    assert [
        str(block)
        for block in blocks()
        if block.language not in CHECKED and (block.page, block.language) not in EXEMPT
    ] == []


def test_no_exemption_is_left_over():
    pages, present = {page.name for page in MANUAL}, {(block.page, block.language) for block in blocks()}
    assert {(page, language) for page, language in EXEMPT if page in pages} <= present


def variables_for(text):
    names = set(re.findall(r"\$\{(\w+)\}", text)) - {"SAYSO_PYTHON"}
    return {
        name: f"https://example.com/{name}" if name.endswith(("URL", "ISSUER")) else f"the-value-of-{name}"
        for name in names
    }


@each("block", blocks("yaml"))
def test_yaml_loads(block, tmp_path):
    path, keys = tmp_path / "sayso.yaml", parse_yaml(block.text).root or {}
    if "turns" in keys:
        path.write_text(block.text)
        ScriptedModel(path)
        return
    lacking = "".join(f"{key}: {json.dumps(value)}\n" for key, value in MINIMAL.items() if key not in keys)
    path.write_text(block.text + lacking)
    load_config(path, variables_for(block.text))


@each("block", blocks("json"))
def test_json_parses_and_fits_its_shape(block):
    value = json.loads(block.text)
    shape = block.shape or (EVENTS.get(value.get("type")) if isinstance(value, dict) else None)
    if shape:
        schemas = api()["components"]["schemas"]
        schema = {"$ref": f"#/components/schemas/{shape}", "components": {"schemas": schemas}}
        jsonschema_rs.validate(schema, value)
        assert set(value) <= set(schemas[shape]["properties"])


def check_commands(shell, *, is_whole):
    for words in calls_of("sayso", shell):
        try:
            parse(words, is_whole=is_whole)
        except Exception as error:
            error.add_note(f"in: sayso {' '.join(words)}")
            raise
    for words in calls_of("make", shell):
        assert {word for word in words if re.fullmatch(r"\w[\w-]*", word)} <= set(TARGETS), words


@each("block", blocks("sh", "console"))
def test_shell_is_well_formed_and_its_commands_exist(block):
    for shell, _ in block.exchanges:
        assert subprocess.run(["bash", "-n", "-c", shell], capture_output=True, text=True).stderr == ""
        check_commands(shell, is_whole=True)


@each("page", MANUAL)
def test_commands_within_sentences_exist(page):
    for span in page.spans:
        if span.startswith(("sayso ", "make ")):
            check_commands(span, is_whole=False)


@pytest.mark.parametrize(
    "shell",
    [
        "sayso sevre",
        "sayso approvals list --state pending",
        "sayso approvals approve ID --remember thread|always",
        "sayso serve one.yaml two.yaml",
        "sayso why",
        'cd agent && KEY="$(sayso keys create --name ana)"',
        "LOG_LEVEL=warn .venv/bin/sayso serve --port none",
        "make tset",
    ],
)
def test_a_wrong_command_is_noticed(shell):
    with pytest.raises(Exception, match=r"in: sayso|tset"):
        check_commands(shell, is_whole=True)
