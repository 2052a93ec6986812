"""What each tenant has spent on each day, by UTC."""

from sqlalchemy import Connection, insert, select, update

from sayso.ids import now_ms, timestamp
from sayso.store.tables import spending


def spent_today(connection: Connection, tenant: str) -> tuple[int, float]:
    today = select(spending).where(spending.c.tenant == tenant, spending.c.day == _today())
    row = connection.execute(today).first()
    return (row.tokens, row.cost) if row else (0, 0.0)


def add(connection: Connection, tenant: str, tokens: int, cost: float) -> None:
    day = _today()
    today = update(spending).where(spending.c.tenant == tenant, spending.c.day == day)
    if not connection.execute(
        today.values(tokens=spending.c.tokens + tokens, cost=spending.c.cost + cost)
    ).rowcount:
        connection.execute(insert(spending), {"tenant": tenant, "day": day, "tokens": tokens, "cost": cost})


def _today() -> str:
    return timestamp(now_ms())[:10]
