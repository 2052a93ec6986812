"""Limits on tokens and cost. A call's size is known only afterwards, so one call may cross a limit."""

from typing import Literal

from sayso.config.settings import LimitSettings
from sayso.engine.run import Run
from sayso.errors import RunError
from sayso.events import Fact, UsageRecorded
from sayso.messages import Reply
from sayso.store import spending
from sayso.store.store import Transaction


async def check(run: Run) -> None:
    limits = run.agent.config.settings.safety.limits
    _enforce("maxTokensPerRun", limits.max_tokens_per_run, run.state.tokens_spent)
    _enforce("maxCostPerRun", limits.max_cost_per_run, run.state.cost)
    if _counts_tenants(limits):
        tenant = run.origin.run.tenant
        tokens, cost = await run.agent.store.read(lambda connection: spending.spent_today(connection, tenant))
        _enforce("maxTokensPerTenantPerDay", limits.max_tokens_per_tenant_per_day, tokens)
        _enforce("maxCostPerTenantPerDay", limits.max_cost_per_tenant_per_day, cost)


async def charge(run: Run, reply: Reply, purpose: Literal["agent", "summary"], *along_with: Fact) -> None:
    """Record what a model call used, in one commit with what it produced."""
    facts = (*along_with, UsageRecorded(reply.model, purpose, reply.usage, reply.cost))
    if not _counts_tenants(run.agent.config.settings.safety.limits):
        await run.journal.append(*facts)
        return

    def add(transaction: Transaction) -> None:
        tokens = reply.usage.input_tokens + reply.usage.output_tokens
        spending.add(transaction.connection, run.origin.run.tenant, tokens, reply.cost or 0)
        transaction.append(run.origin.run, *facts)

    await run.journal.transact(add)


def _counts_tenants(limits: LimitSettings) -> bool:
    return bool(limits.max_tokens_per_tenant_per_day or limits.max_cost_per_tenant_per_day)


def _enforce(name: str, limit: float | None, used: float) -> None:
    if limit is not None and used >= limit:
        message = (
            f"safety.limits.{name} is {limit:.12g}, and {used:.12g} has been used, so the model is not asked."
        )
        raise RunError("limit_exceeded", message, {"limit": name, "maximum": limit, "used": used})
