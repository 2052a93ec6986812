"""`sayso activity verify`. It only reads, so it can be pointed at a copy that is kept as evidence."""

from pathlib import Path

from sqlalchemy import URL, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from sayso.cli import output
from sayso.cli.local_data import find_local_data
from sayso.errors import SaysoError
from sayso.store.activity import Chain
from sayso.store.activity_verification import Verdict, verify
from sayso.visible import revealed


def verify_command(config: Path | None, kept_heads: list[str], as_json: bool) -> int:
    data = find_local_data(config)
    verdicts = _read_verdicts(data.existing_database(), Chain(data.audit_key().encode()), kept_heads)
    if as_json:
        output.print_json([_as_json(verdict) for verdict in verdicts])
    else:
        for line in map(_as_line, verdicts) if verdicts else ["There are no records."]:
            print(revealed(line))
    return int(any(verdict.fault for verdict in verdicts))


def _read_verdicts(database: Path, chain: Chain, kept_heads: list[str]) -> list[Verdict]:
    url = URL.create("sqlite", database=database.absolute().as_uri(), query={"mode": "ro", "uri": "true"})
    engine = create_engine(url, connect_args={"isolation_level": None}, poolclass=NullPool)
    try:
        with engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            return list(verify(connection, chain, kept_heads))
    except DBAPIError as error:
        raise SaysoError(
            f"cannot read the activity in {database}: {error.orig}. Check that it is Sayso's database."
        ) from None


def _as_line(verdict: Verdict) -> str:
    if verdict.fault is None:
        return f"ok: tenant {verdict.tenant}, {verdict.records} records, head {verdict.head}"
    places = (verdict.tenant and f"tenant {verdict.tenant}", verdict.bad_record, verdict.fault)
    return "BROKEN: " + ": ".join(filter(None, places))


def _as_json(verdict: Verdict) -> output.Json:
    return {
        "tenant": verdict.tenant or None,
        "records": verdict.records,
        "head": verdict.head or None,
        "badRecord": verdict.bad_record,
        "fault": verdict.fault,
    }
