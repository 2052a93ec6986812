"""The key `triggers`."""

from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from sayso.conditions import OF_A_REQUEST, Expression
from sayso.config.auth_settings import Key, PrintableName, UserName
from sayso.config.fields import AnyMap, KeyProblemError, Name, PositiveCount, Seconds, Section, valid_cel
from sayso.config.template import Template, TemplateError
from sayso.config.webhook_keys import webhook_key
from sayso.config.work_settings import Identifier


def _template(source: str) -> str:
    try:
        names = Template(source).outer_names
    except TemplateError as error:
        raise ValueError(f"is not a valid Handlebars template: {error}") from None
    # It would come out empty, and the model would be woken with a hole in its alert.
    if unknown := min(names - {*OF_A_REQUEST, "json"}, default=None):
        raise ValueError(f"uses {unknown}, but there are only body, headers and json. Write body.{unknown}")
    return source


class TriggerIdentity(Section):
    user: UserName
    """The user who owns its runs, and needs no key."""
    tenant: PrintableName = "default"
    """That user's tenant."""


class TriggerSettings(Section):
    name: Identifier
    """The last step of its address, `/api/v1/triggers/NAME`."""
    secret: Key
    """What the sender must know, of at least 8 characters."""
    verify: Literal["bearer", "standard-webhooks", "github"] = "bearer"
    """How a request proves the secret."""
    run_as: TriggerIdentity
    """As whom its runs act."""
    when: Annotated[Name, valid_cel(is_condition=True, variables=OF_A_REQUEST)] | None = None
    """A CEL condition over `body` and `headers` for starting a run. Default: always."""
    input: Annotated[Name, AfterValidator(_template)]
    """The run's message, as a template over `body`, `headers` and `json`."""
    context: AnyMap = Field(default_factory=dict)
    """Its runs' context, for the prompt and for tools."""
    dedupe_key: Annotated[Name, valid_cel(is_condition=False, variables=OF_A_REQUEST)] | None = None
    """A CEL expression, so that requests with the same value give the same run."""
    dedupe_for: Seconds = 3600
    """How long that holds, from the run's start."""
    max_unfinished: PositiveCount = 100
    """How many of its runs may be going or waiting."""

    @cached_property
    def condition(self) -> Expression | None:
        return Expression(self.when, is_condition=True, variables=OF_A_REQUEST) if self.when else None

    @cached_property
    def key(self) -> Expression | None:
        source = self.dedupe_key
        return Expression(source, is_condition=False, variables=OF_A_REQUEST) if source else None

    @cached_property
    def template(self) -> Template:
        return Template(self.input)

    @property
    def sensitive_values(self) -> list[tuple[str, str]]:
        return [("SECRET", self.secret)]

    @model_validator(mode="after")
    def _check_secret(self) -> Self:
        try:
            if self.verify == "standard-webhooks":
                webhook_key(self.secret)
        except ValueError as error:
            raise KeyProblemError("secret", str(error)) from None
        return self


def _names_differ(triggers: list[TriggerSettings]) -> list[TriggerSettings]:
    if len({one.name for one in triggers}) < len(triggers):
        raise ValueError("has the same name twice. Give each trigger its own")
    return triggers


Triggers = Annotated[list[TriggerSettings], AfterValidator(_names_differ)]
