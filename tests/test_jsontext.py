"""Exact JSON, and the hash that approvals rest on."""

import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso import jsontext

numbers = st.integers() | st.decimals(allow_nan=False, allow_infinity=False)
values = st.recursive(
    st.none() | st.booleans() | numbers | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=3),
    max_leaves=8,
)


@given(values)
def test_both_forms_read_back_as_the_same_value(value):
    assert jsontext.loads(jsontext.encode(value)) == value
    assert jsontext.loads(jsontext.canonical(value)) == value


@given(numbers, numbers)
def test_two_numbers_share_a_hash_only_if_they_are_equal(one, other):
    assert (jsontext.fingerprint(one) == jsontext.fingerprint(other)) == (one == other)


@pytest.mark.parametrize(
    ("written", "canonical"),
    [
        ('{"b": 7.0, "a": [1e2, -0.0, 0.10]}', '{"a":[100,0,0.1],"b":7}'),
        (
            "[1e21, 1000000000000000000000, 1e20, 0.000001, 1e-7]",
            "[1e+21,1e+21,100000000000000000000,0.000001,1e-7]",
        ),
        ("[8123456789012345679, 0.123456789012345678901]", "[8123456789012345679,0.123456789012345678901]"),
        ('[true, 1, "\\u00e9", 1e999999999]', '[true,1,"é",1e+999999999]'),
    ],
)
def test_the_canonical_form(written, canonical):
    assert jsontext.canonical(jsontext.loads(written)) == canonical


@given(st.text(st.sampled_from("a\\u\0\ud83c\udf4bd8")))
def test_any_string_that_javascript_can_write_is_read(text):
    assert jsontext.loads(json.dumps(text).encode()) == jsontext.mend_text(text)


@pytest.mark.parametrize(
    "written", ["[" * 129 + "]" * 129, "9" * 5000, "1e99999999999999999999", "NaN"], ids=len
)
def test_what_is_past_a_limit_is_refused(written):
    with pytest.raises(jsontext.InvalidJsonError):
        jsontext.loads(written)


def test_depth_is_about_nesting_and_not_about_count():
    assert jsontext.loads("[" * 128 + "]" * 128)
    assert jsontext.loads(json.dumps([[1.5]] * 500)) == [[Decimal("1.5")]] * 500
