"""The pure validator, and the scanner under its guards."""

import json
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso import rawjson
from sayso.gate.output_validation import UnusableSchemaError, guard, violation

TRICKY_TEXT = st.text('[]{}",:\\é ', max_size=6)
VALUES = st.recursive(
    st.none() | st.integers() | TRICKY_TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TRICKY_TEXT, inner, max_size=3),
    max_leaves=12,
)


def fault(value, field, **options):
    dialect = {"$schema": field.pop("$schema")} if "$schema" in field else {}
    schema = {**dialect, "type": "object", "properties": {"f": field}}
    return violation(json.dumps({"f": value}).encode(), json.dumps(schema), **options)


def depth_of(value):
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(depth_of, value.values() if isinstance(value, dict) else value), default=0)


@pytest.mark.parametrize(
    "dialect", [{"$schema": "http://json-schema.org/draft-07/schema#", "keyword": "items"}, {}]
)
def test_both_ways_to_declare_a_pair(dialect):
    def pair():
        field = {"type": "array", **dialect}
        return {field.pop("keyword", "prefixItems"): [{"type": "string"}, {"type": "integer"}], **field}

    assert fault(["a", 1], pair()) is None
    assert fault([1, "a"], pair()).startswith("$.f[0] ")


def test_formats_are_checked_only_on_request():
    field = {"type": "string", "format": "date-time"}

    assert fault("2027-02-03T10:00:00", field) is None
    assert "format" in fault("2027-02-03T10:00:00", field, formats=True)


def test_null():
    assert fault(None, {"type": ["string", "null"]}) is None
    assert fault(None, {"type": "string"}) == '$.f is not of type "string"'
    assert "`nullable` is OpenAPI" in fault(None, {"type": "string", "nullable": True})


def test_large_integers_are_compared_exactly():
    assert fault(2**70, {"type": "integer", "maximum": 2**70}) is None
    assert "maximum" in fault(2**70 + 1, {"type": "integer", "maximum": 2**70})


def test_a_remote_reference_is_not_fetched():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with pytest.raises(UnusableSchemaError):
            fault(1, {"$ref": f"http://127.0.0.1:{listener.getsockname()[1]}/schema.json"})
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_pattern_that_would_backtrack_for_ever_gives_its_answer():
    assert "pattern" in fault("a" * 5000 + "!", {"type": "string", "pattern": "^(a+)+$"})
    with pytest.raises(UnusableSchemaError):
        fault("a" * 5000 + "!", {"type": "string", "pattern": r"^(a+)+\1$"})


@pytest.mark.parametrize("reference", ["#", "#/$defs/tree"])
def test_a_recursive_union_gives_its_answer_at_any_depth(reference):
    tree = {
        "anyOf": [{"type": "object", "properties": {"c": {"$ref": reference}}, "required": [k]} for k in "ab"]
    }
    schema = json.dumps({**tree, "$defs": {"tree": tree}})

    assert violation(b'{"a":1,"b":1,"c":' * 60 + b"1" + b"}" * 60, schema).startswith("$ breaks")
    assert violation(b'{"a":1,"b":1,"c":' * 60 + b'{"a":1}' + b"}" * 60, schema) is None


def test_the_path_is_found_through_references_that_do_not_recurse():
    items = {"anyOf": [{"type": "null"}, {"type": "array"}]}
    schema = {"properties": {"f": {"$ref": "#/$defs/f"}}, "$defs": {"f": {"items": items}}}

    assert violation(b'{"f":[[[[[]]]],1]}', json.dumps(schema)).startswith("$.f[1] ")


def test_a_key_that_the_schema_does_not_name_is_not_quoted():
    field = {"additionalProperties": {"type": "integer"}}

    assert fault({"ana@example.com": "x"}, field) == '$.f.* is not of type "integer"'


def test_the_guards_hold_at_their_limits():
    assert guard(b"[[1]]", max_bytes=5, max_depth=2) is None
    assert "maxBytes" in guard(b"[[1]]", max_bytes=4, max_depth=2)
    assert "maxDepth" in guard(b"[[1]]", max_bytes=5, max_depth=1)


@given(VALUES, st.integers(0, 5))
def test_depth_is_that_of_the_parsed_value(value, limit):
    assert rawjson.is_deeper(json.dumps(value).encode(), limit) == (depth_of(value) > limit)


@given(st.dictionaries(TRICKY_TEXT, VALUES, max_size=4))
def test_members_are_found_beside_one_that_is_too_deep_to_parse(others):
    deep = b"[" * 20_000 + b"]" * 20_000
    text = json.dumps({**others, "deep": None}, indent=1).encode()

    found = rawjson.members(text.replace(b'"deep": null', b'"deep": ' + deep))

    assert bytes(found.pop("deep")) == deep
    assert {name: json.loads(bytes(value)) for name, value in found.items()} == others
