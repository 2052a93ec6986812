"""What all tables share."""

from typing import Any

from sqlalchemy import BigInteger, Dialect, Integer, MetaData, Text, TypeDecorator

from sayso import jsontext

# A value is checked for depth where it enters; what is stored wraps it in a few more levels.
_STORED_DEPTH = 2 * jsontext.MAX_DEPTH

write_json = jsontext.dumps


def read_json(text: str) -> Any:
    return jsontext.loads(text, _STORED_DEPTH)


class JsonText(TypeDecorator[Any]):
    """JSON kept as text, because a database's own JSON type may round numbers or refuse NUL."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else write_json(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else read_json(value)


ROW_NUMBER = BigInteger().with_variant(Integer, "sqlite")
"""For a key that the database counts up, which SQLite does only for an INTEGER."""

metadata = MetaData()
OF_A_THREAD = {"goes_with_thread": True}
"""As a table's `info`: its rows are erased with the thread in their `thread_id`."""
PASSING = {"is_passing": True}
"""As a table's `info`: its rows mean something only while their processes run."""
