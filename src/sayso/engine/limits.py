"""Recording what model calls use, and the limits on tokens and cost.

A call's size is known only afterwards, so one call may cross a limit.
"""

from functools import partial

from sayso.config.settings import LimitSettings
from sayso.engine.run import Agent, Run
from sayso.engine.sizes import estimate_tokens
from sayso.errors import RunError
from sayso.events import Fact, Purpose, UsageRecorded
from sayso.messages import Reply, Usage
from sayso.store import spending
from sayso.store.runs import runs
from sayso.store.store import Transaction


async def check(run: Run) -> None:
    limits = run.agent.config.settings.safety.limits
    tokens, cost = run.state.tokens_spent, run.state.cost
    if root_id := _counted_root(run):
        root = await run.agent.store.read(partial(runs.get, row_id=root_id))
        tokens, cost = max(tokens, root.tokens_spent), max(cost, root.cost)
    _enforce("maxTokensPerRun", limits.max_tokens_per_run, tokens)
    _enforce("maxCostPerRun", limits.max_cost_per_run, cost)
    await check_tenant(run.agent, run.origin.run.tenant)


async def check_tenant(agent: Agent, tenant: str) -> None:
    if _counts_tenants(limits := agent.config.settings.safety.limits):
        tokens, cost = await agent.store.read(lambda connection: spending.spent_today(connection, tenant))
        _enforce("maxTokensPerTenantPerDay", limits.max_tokens_per_tenant_per_day, tokens)
        _enforce("maxCostPerTenantPerDay", limits.max_cost_per_tenant_per_day, cost)


async def charge(run: Run, reply: Reply, purpose: Purpose, estimated_input: int, *along_with: Fact) -> None:
    """Record what a model call used, in one commit with what it produced."""
    model = run.model if reply.model == run.model.settings.name else run.agent.model_named(reply.model)
    window = model.settings.context_window if purpose == "agent" else None
    facts = (*along_with, usage_of(reply, purpose, estimated_input, window))
    root_id = _counted_root(run)
    if not (root_id or _counts_tenants(run.agent.config.settings.safety.limits)):
        await (run.journal.append_ahead if along_with else run.journal.append)(*facts)
        return

    def add(transaction: Transaction) -> None:
        spend(transaction, run.agent, run.origin.run.tenant, reply)
        if root_id:
            root = runs.get(transaction.connection, root_id)
            tokens = root.tokens_spent + reply.usage.input_tokens + reply.usage.output_tokens
            runs.set(transaction.connection, root_id, tokens_spent=tokens, cost=root.cost + (reply.cost or 0))
        transaction.append(run.origin.run, *facts)

    await run.journal.transact(add)


def usage_of(
    reply: Reply, purpose: Purpose, estimated_input: int, window: int | None = None
) -> UsageRecorded:
    """With an estimate, where the provider has counted nothing."""
    is_counted = reply.usage.input_tokens or reply.usage.output_tokens
    estimate = None if is_counted else Usage(estimated_input, estimate_tokens([reply.message]))
    return UsageRecorded(reply.model, purpose, reply.usage, reply.cost, estimate, window)


def spend(transaction: Transaction, agent: Agent, tenant: str, reply: Reply) -> None:
    if _counts_tenants(agent.config.settings.safety.limits):
        tokens = reply.usage.input_tokens + reply.usage.output_tokens
        spending.add(transaction.connection, tenant, tokens, reply.cost or 0)


def _counted_root(run: Run) -> str | None:
    """A run and its subagents share one limit, so their spending is added up on the root's row."""
    settings, ref = run.agent.config.settings, run.origin.run
    has_limit = settings.safety.limits.max_tokens_per_run or settings.safety.limits.max_cost_per_run
    if not (has_limit and ref.thread_id and settings.all_subagents):
        return None
    return ref.ancestry[0].parent_id if ref.ancestry else ref.id


def _counts_tenants(limits: LimitSettings) -> bool:
    return bool(limits.max_tokens_per_tenant_per_day or limits.max_cost_per_tenant_per_day)


def _enforce(name: str, limit: float | None, used: float) -> None:
    if limit is not None and used >= limit:
        message = (
            f"safety.limits.{name} is {limit:.12g}, and {used:.12g} has been used, so the model is not asked."
        )
        raise RunError("limit_exceeded", message, {"limit": name, "maximum": limit, "used": used})
