"""The JSON Schema for editors, held against the loader."""

import json
import re
from functools import reduce
from operator import getitem
from pathlib import Path

import jsonschema_rs
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from docs.reference.keys import all_keys, chosen, render
from sayso.config.expansion import Expansion
from sayso.config.loader import read_document
from sayso.config.schema import DEFAULT_LEAD, config_schema
from sayso.config.settings import Settings
from sayso.errors import ConfigError
from tests.support.server import write_config

ROOT = Path(__file__).parents[2]
EVERY_KEY = read_document(Path(__file__).with_name("every_key.yaml"), "config").root
MINIMAL = {"systemPrompt": "Hi", "model": {"provider": "ollama", "name": "m"}}
REMOVED = object()
VALUES = [REMOVED, None, True, 0, -1, 2.0, 0.5, 10**13, "", "5", "word", "15m", "x" * 501, [], ["a"], [1], {}]


def places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if type(value) is list else ()
    for step, child in children:
        yield (*path, step)
        yield from places(child, (*path, step))


def changed(document, path, value):
    copy, step = document.copy(), path[0]
    if path[1:]:
        copy[step] = changed(document[step], path[1:], value)
    elif value is REMOVED:
        del copy[step]
    else:
        copy[step] = value
    return copy


def faults(document, **environ):
    try:
        Settings.model_validate(Expansion(environ).expand(document))
    except ValidationError as error:
        return error.errors()
    return []


def loaded(document):
    return Settings.model_validate(document).model_dump(serialize_as_any=True)


def is_plain(fault):
    """Neither a duration's bound nor one of Sayso's own checks, as of a condition or a key's neighbours."""
    if fault["loc"] in (("storage", "lease"), ("preview", "tokenLifetime")) and "_than" in fault["type"]:
        return False
    return fault["type"] != "value_error" or "has no value" in fault["msg"]


def assert_agreement(file_schema, document):
    found, problems = faults(document), file_schema.problems(document)
    if not found:
        assert not problems, document
    if any(map(is_plain, found)):
        assert problems, found


def test_it_is_draft_7_and_shows_nothing_of_the_classes():
    schema = config_schema()

    jsonschema_rs.meta.validate(schema)
    assert "draft-07" in schema["$schema"]
    assert not re.findall(
        r'Settings|\[branch|"\$ref"|"null"|: null|"[gl][et]":|"[a-z]+_[a-z_]+":', json.dumps(schema)
    )


def test_every_key_has_one_sentence():
    for path, key in all_keys().items():
        for node in key.nodes:
            sentence = node["description"].partition(DEFAULT_LEAD)[0]
            assert sentence.endswith(".") and ". " not in sentence, path


def test_writing_a_default_out_changes_nothing():
    checked = set()
    for path in places(EVERY_KEY):
        key = key_at(path)
        if key and "default" in key.nodes[0]:
            document = {**MINIMAL, path[0]: EVERY_KEY[path[0]]}
            without, written = (changed(document, path, one) for one in (REMOVED, key.nodes[0]["default"]))
            if not faults(without):
                assert loaded(written) == loaded(without), path
                checked.add(key.path)
    assert {"safety.toolTimeout", "knowledge.collections", "httpTools.method", "slack.apiUrl"} <= checked


def key_at(path):
    written = ".".join(step for step in path if isinstance(step, str))
    named = (key for key in all_keys().values() if re.fullmatch(pattern_of(key), written))
    return next(named, None) if isinstance(path[-1], str) else None


def pattern_of(key):
    return key.name.replace("[]", "").replace(".", r"\.").replace("NAME", r"[^.]+")


def test_the_sample_loads_and_has_every_key(file_schema):
    assert (faults(EVERY_KEY), file_schema.problems(EVERY_KEY)) == ([], [])
    used = {key.path for path in places(EVERY_KEY) if (key := key_at(path))}
    # These cannot stand beside others that it has.
    assert all_keys().keys() - used == {"embeddings.path", "model.script", "model.threads"}


def test_the_examples_pass(file_schema):
    files = [*ROOT.glob("examples/**/sayso*.yaml"), *ROOT.glob("deploy/**/sayso*.yaml")]

    assert len(files) > 5
    for path in files:
        assert file_schema.problems(read_document(path, "config").root) == [], path


@pytest.mark.parametrize("section", EVERY_KEY)
def test_it_agrees_with_the_loader_on_each_value_and_typo(file_schema, section):
    document = {**MINIMAL, section: EVERY_KEY[section]}
    for path in places({section: EVERY_KEY[section]}):
        for value in VALUES:
            assert_agreement(file_schema, changed(document, path, value))
        if isinstance(path[-1], str):
            misspelt = (*path[:-1], path[-1] + "x")
            assert_agreement(file_schema, changed(document, misspelt, reduce(getitem, path, document)))


@pytest.mark.parametrize("section", EVERY_KEY)
def test_a_variable_may_stand_wherever_the_loader_takes_one(file_schema, section):
    document = {**MINIMAL, section: EVERY_KEY[section]}
    for path in places({section: EVERY_KEY[section]}):
        value = reduce(getitem, path, document)
        if isinstance(value, dict | list):
            continue
        text = json.dumps(value).strip('"')
        for written, filled in (("${A}", text), (text[:1] + "${A}", text[1:])):
            varied = changed(document, path, written)
            assert bool(file_schema.problems(varied)) == bool(faults(varied, A=filled)), (path, written)


ANY_VALUE = (
    st.sampled_from([reduce(getitem, path, EVERY_KEY) for path in places(EVERY_KEY)])
    | st.from_regex(
        r"[0-9]{1,4}(\.[0-9])?(ms|[smhdw])?|[gG][eE][tT]|[hH]ttps?://[a-z.:]{0,5}", fullmatch=True
    )
    | st.text(st.characters(codec="utf-8", exclude_characters="$"), max_size=5)
    | st.integers(-2, 300)
    | st.floats(-2, 3)
)


@seed(12)
@settings(max_examples=200)
@given(st.sampled_from(list(places(EVERY_KEY))), ANY_VALUE, st.booleans())
def test_it_agrees_with_the_loader_on_values_from_anywhere(file_schema, path, value, is_listed):
    document = {**MINIMAL, path[0]: EVERY_KEY[path[0]]}

    assert_agreement(file_schema, changed(document, path, [value] if is_listed else value))


@pytest.mark.parametrize(
    "keys", [{"gateway": {"wait": "5"}}, {"gateway": {"wait": 5}}, {"server": {"publicUrl": "a.example"}}]
)
def test_a_duration_needs_its_unit_and_a_url_its_scheme(file_schema, keys):
    assert file_schema.problems(MINIMAL | keys)


@pytest.mark.parametrize("tools", ["mcpTools", "httpTools", "pythonTools"])
def test_only_a_gateway_does_without_model_and_prompt(file_schema, load_file, tmp_path, tools):
    assert load_file(write_config(tmp_path, {tools: []}), {}).settings.is_gateway_only

    for document in ({}, *({tools: [], key: value} for key, value in MINIMAL.items())):
        assert file_schema.problems(document)
        with pytest.raises(ConfigError):
            load_file(write_config(tmp_path, document), {})


def test_the_manual_lists_each_key_once():
    page = (ROOT / "docs/configuration.md").read_text()
    tables = re.findall(r"<!-- generated: keys (.*) -->", page)

    assert sorted(key.path for paths in tables for _, key in chosen(*paths.split())) == sorted(all_keys())


def test_a_table_can_be_of_what_is_under_a_key():
    rows = render("schedules.*", "-schedules.jobs.*").splitlines()[2:]

    assert [row.split("`")[1] for row in rows] == ["timezone", "minInterval", "maxPerUser", "history", "jobs"]
    with pytest.raises(ValueError, match=r"no key schedules\.job$"):
        render("schedules.job")
