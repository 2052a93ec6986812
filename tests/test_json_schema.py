"""What a person or a model is told about a value that breaks a schema."""

from sayso.json_schema import Schema


def problems_with(value, *options):
    return Schema({"properties": {"amount": {"anyOf": list(options)}}}).problems({"amount": value})


def test_an_optional_value_is_told_what_its_own_type_demands():
    optional = ({"type": "number", "minimum": 1}, {"type": "null"})
    assert problems_with(0, *optional) == ["$.amount: 0 is less than the minimum of 1"]
    assert problems_with(None, *optional) == []


def test_a_real_choice_of_types_favours_none_of_them():
    [problem] = problems_with([], {"type": "number"}, {"type": "string"})
    assert "anyOf" in problem
