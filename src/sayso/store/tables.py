"""The tables as they are today. A change here needs a migration under `migrations/versions`."""

from typing import Any

from sqlalchemy import BigInteger, Column, Dialect, MetaData, Table, Text, TypeDecorator

from sayso import jsontext

# A value is checked for depth where it enters; what is stored wraps it in a few more levels.
_STORED_DEPTH = 2 * jsontext.MAX_DEPTH


class JsonText(TypeDecorator[Any]):
    """JSON kept as text, because a database's own JSON type may round numbers or refuse NUL."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else jsontext.dumps(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else jsontext.loads(value, _STORED_DEPTH)


metadata = MetaData()

# Times are milliseconds since the epoch.
approvals = Table(
    "approvals",
    metadata,
    Column("id", Text, primary_key=True),
    Column("tenant", Text, nullable=False),
    Column("requested_by", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("run_id", Text, nullable=False),
    Column("call_id", Text, nullable=False),
    Column("provider_call_id", JsonText, nullable=False),
    Column("server", Text, nullable=False),
    Column("tool", Text, nullable=False),
    Column("args", JsonText, nullable=False),
    Column("input_hash", Text, nullable=False),
    Column("definition_hash", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("decisions", JsonText, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("expires_at", BigInteger, nullable=False),
)

calls = Table(
    "calls",
    metadata,
    Column("id", Text, primary_key=True),
    Column("tenant", Text, nullable=False),
    Column("run_id", Text, nullable=False),
    Column("approval_id", Text),
    Column("server", Text, nullable=False),
    Column("tool", Text, nullable=False),
    Column("input_hash", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("result", JsonText),
    Column("started_at", BigInteger, nullable=False),
    Column("finished_at", BigInteger),
)

secrets = Table(
    "secrets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)
