"""The keys under `safety.approval`."""

from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from sayso.conditions import Expression
from sayso.config.fields import (
    AnyMap,
    Condition,
    KeyProblemError,
    Name,
    Number,
    PositiveCount,
    Seconds,
    Section,
    valid_cel,
)

MAX_BUDGET = 10**12


def _approver(value: str) -> str:
    kind, _, name = value.partition(":")
    if kind not in ("role", "user") or not name:
        raise ValueError("must be role:NAME or user:NAME")
    return value


_Value = Annotated[Name, valid_cel(is_condition=False)]


class RuleExamples(Section):
    match: list[AnyMap] = Field(default_factory=list)
    """Arguments for which `when` must hold."""
    no_match: list[AnyMap] = Field(default_factory=list)
    """Arguments for which it must not."""


class BudgetSettings(Section):
    sum: _Value | None = None
    """A CEL expression for a call's amount. Default: calls are counted."""
    per: Literal["user", "tenant", "resource"]
    """Whose total it is."""
    window: Seconds
    """How far back the total goes."""
    above: Annotated[Number, Field(ge=0, le=MAX_BUDGET)]
    """The total beyond which the rule matches."""

    @cached_property
    def amount(self) -> Expression | None:
        return Expression(self.sum, is_condition=False) if self.sum else None


class RuleSettings(Section):
    name: Name | None = None
    """The rule's name in records, under which rules also share a budget. Default: its position."""
    tool: Name
    """A pattern of tool names, where `*` stands for any run of characters."""
    when: Condition | None = None
    """A CEL condition over `args`, `tool`, `server`, `user`, `tenant`, `source` and `resource`.
    Default: always."""
    action: Literal["allow", "ask", "deny"]
    """What happens to a matching call, where `deny` beats `ask`, and `ask` beats `allow`."""
    reason: Name | None = None
    """What the model is told on a denial."""
    resource: _Value | None = None
    """A CEL expression for the call's target, which is shown to the approver and scopes a grant."""
    approvers: Annotated[list[Annotated[str, AfterValidator(_approver)]], Field(min_length=1)] | None = None
    """Who may decide, each as `role:NAME` or `user:NAME`. Default: any approver, and whoever asked."""
    quorum: PositiveCount | None = None
    """How many different people must approve. Default: `1`."""
    self_approval: bool | None = None
    """Whether the person who asked may approve.
    Default: `false` with `approvers` or `quorum`, else `true`."""
    expires_in: Seconds | None = None
    """How long the approval can be used, where the shortest among matching rules holds.
    Default: `safety.approval.expiresIn`."""
    once: Seconds | None = None
    """The time in which a tool may act only once on each `resource`."""
    budget: BudgetSettings | None = None
    """Makes the rule match only a call that would take a total above a limit."""
    background: bool | None = None
    """Whether the conversation goes on while the call awaits approval. Default: `false`."""
    examples: RuleExamples | None = None
    """Arguments on which `when` is tried as the file loads."""

    @cached_property
    def condition(self) -> Expression | None:
        return Expression(self.when, is_condition=True) if self.when else None

    @cached_property
    def target(self) -> Expression | None:
        return Expression(self.resource, is_condition=False) if self.resource else None

    @model_validator(mode="after")
    def _check_terms(self) -> Self:
        terms = {
            "approvers": self.approvers,
            "quorum": self.quorum,
            "selfApproval": self.self_approval,
            "expiresIn": self.expires_in,
            "background": self.background,
        }
        for key, value in terms.items():
            if value is not None and self.action != "ask":
                raise KeyProblemError(key, "has no effect unless action is ask")
        named = set(self.approvers or ())
        if named and all(one.startswith("user:") for one in named) and (self.quorum or 1) > len(named):
            raise KeyProblemError("quorum", f"can never be reached by the {len(named)} approvers named")
        return self

    @model_validator(mode="after")
    def _check_memory(self) -> Self:
        if self.once and self.action == "deny":
            raise KeyProblemError("once", "has no effect where action is deny")
        if self.budget and self.action == "allow":
            raise KeyProblemError("budget", "matches above its limit, so action must be ask or deny")
        if not self.resource and (self.once or (self.budget and self.budget.per == "resource")):
            key = "once" if self.once else "a budget per resource"
            raise KeyProblemError("resource", f"is required for {key}, such as resource: args.orderId")
        return self

    @model_validator(mode="after")
    def _check_examples(self) -> Self:
        examples = self.examples or RuleExamples()
        for key, expected, listed in (("match", True, examples.match), ("noMatch", False, examples.no_match)):
            for number, arguments in enumerate(listed, 1):
                variables = {"args": arguments, "tool": self.tool, "tenant": "default", "source": "api"}
                holds = (
                    self.condition.holds({**variables, "server": "", "user": "", "resource": ""})
                    if self.condition
                    else True
                )
                if holds is not expected:
                    outcome = {True: "matches", False: "does not match", None: "cannot be evaluated"}[holds]
                    raise KeyProblemError("examples", f"example {number} under {key} {outcome}")
        return self


class ApprovalSettings(Section):
    mode: Literal["none", "all", "selected"] = "none"
    """Which calls ask where no rule matches, besides built-in and HTTP tools that write or execute."""
    tools: list[str] = Field(default_factory=list)
    """Patterns of the tools that ask in the mode `selected`."""
    expires_in: Seconds = 24 * 3600
    """How long an approval can be used."""
    rules: list[RuleSettings] = Field(default_factory=list)
    """Rules that allow, ask or deny, of which the strictest match holds."""
