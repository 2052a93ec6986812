"""Values that are worked out for each call, from who makes it."""

from typing import Annotated

from pydantic import AfterValidator

from sayso.conditions import OF_A_CALLER
from sayso.config.fields import Headers, Name, valid_cel
from sayso.config.template import Template, TemplateError


def is_template(value: str) -> bool:
    return "{{" in value


def _check_templates(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        try:
            used = Template(value).outer_names if is_template(value) else set()
        except TemplateError:
            # The parser's message may quote the value, which may be a secret.
            raise ValueError(f"has no valid template in {name}. Write it like {{{{user}}}}") from None
        if not used.issubset(OF_A_CALLER):
            raise ValueError(f"has an unknown variable in {name}. It may use {', '.join(OF_A_CALLER)}")
    return headers


CallHeaders = Annotated[Headers, AfterValidator(_check_templates)]
Bind = dict[Name, Annotated[Name, valid_cel(is_condition=False, variables=OF_A_CALLER)]]
