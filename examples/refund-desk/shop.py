"""A small shop as an MCP server: look an order up, refund it. It keeps shop.db in its working folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Annotated

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

SCHEMA = """
CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY COLLATE NOCASE, item TEXT, cents INTEGER);
CREATE TABLE IF NOT EXISTS refunds (order_id TEXT, cents INTEGER, reason TEXT);
INSERT OR IGNORE INTO orders VALUES
  ('A17', 'Rain jacket', 8900), ('B42', 'Trail shoes', 12950), ('C03', 'Wool socks', 1400);
"""

OrderId = Annotated[str, Field(description="Such as A17.")]

shop = MCPServer("shop", log_level="ERROR")


@contextmanager
def transaction() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect("shop.db")) as database, database:
        database.executescript(SCHEMA)
        database.execute("BEGIN IMMEDIATE")
        yield database


def find_order(database: sqlite3.Connection, order_id: str) -> tuple[str, str, int, int]:
    """Its id, its item, the cents paid and the cents still refundable."""
    refunded = "SELECT total(cents) FROM refunds WHERE order_id = orders.id"
    row = database.execute(
        f"SELECT id, item, cents, ({refunded}) FROM orders WHERE id = ?", [order_id]
    ).fetchone()
    if row is None:
        raise ToolError(f"There is no order {order_id}. The orders are A17, B42 and C03.")
    return row[0], row[1], row[2], row[2] - int(row[3])


def dollars(cents: int) -> str:
    return f"${cents / 100:.2f}"


@shop.tool(annotations=ToolAnnotations(read_only_hint=True))
def lookup_order(order_id: OrderId) -> str:
    """Look up an order: its item, what was paid, and how much can still be refunded."""
    with transaction() as database:
        order_id, item, paid, refundable = find_order(database, order_id)
    return f"Order {order_id}: {item}, paid {dollars(paid)}, refundable {dollars(refundable)}."


@shop.tool(annotations=ToolAnnotations(destructive_hint=True))
def refund_order(
    order_id: OrderId,
    amount: Annotated[
        float | None, Field(ge=0.01, description="In dollars. Leave out to refund in full.")
    ] = None,
    reason: str = "",
) -> str:
    """Pay money back to the customer."""
    with transaction() as database:
        order_id, _, _, refundable = find_order(database, order_id)
        cents = refundable if amount is None else round(amount * 100)
        if not 0 < cents <= refundable:
            raise ToolError(f"Order {order_id} has {dollars(refundable)} left to refund.")
        database.execute("INSERT INTO refunds VALUES (?, ?, ?)", [order_id, cents, reason])
    return f"Refunded {dollars(cents)} on order {order_id}."


if __name__ == "__main__":
    shop.run()
