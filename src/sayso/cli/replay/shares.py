"""What past calls took of a file's `once` and `budget` rules. It grows with the log, so it is on disk."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from decimal import Decimal

from sayso.cli.replay.courses import Course, Point, Span
from sayso.errors import SaysoError
from sayso.store.reservations import in_parts, of_parts

_SCHEMA = """
CREATE TABLE courses (
    call_id PRIMARY KEY, first_at, first_seq, last_at, last_seq, seen_at, seen_seq, took_effect
) WITHOUT ROWID;
CREATE TABLE shares (key, call_id, units, billionths, PRIMARY KEY (key, call_id)) WITHOUT ROWID;
CREATE TABLE series (id INTEGER PRIMARY KEY, name UNIQUE);
CREATE TABLE edges (is_end, at, seq, units, billionths);
CREATE TABLE totals (
    series, is_end, at, seq, units, billionths, PRIMARY KEY (series, is_end, at, seq)
) WITHOUT ROWID;
"""
_ADD_UP = """
INSERT INTO totals
SELECT ?, is_end, at, seq, sum(sum(units)) OVER so_far, sum(sum(billionths)) OVER so_far
FROM edges GROUP BY is_end, at, seq WINDOW so_far AS (PARTITION BY is_end ORDER BY at, seq)
"""
_TOTAL_BEFORE = """
SELECT units, billionths FROM totals WHERE series = ? AND is_end = ? AND (at, seq) < (?, ?)
ORDER BY at DESC, seq DESC LIMIT 1
"""
_OF_A_KEY = "SELECT units, billionths, courses.* FROM shares JOIN courses USING (call_id) WHERE key = ?"


class Shares:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.last_gaps: dict[str, Point] = {}
        """For each tenant whose log lacks records, the one from which it is whole."""

    def course_of(self, call_id: str | None) -> Course | None:
        row = self._database.execute("SELECT * FROM courses WHERE call_id = ?", (call_id,)).fetchone()
        return _course(*row) if row else None

    def set_course(self, call_id: str, course: Course) -> None:
        row = (call_id, *course.start.first, *course.start.last, *course.seen, course.took_effect)
        self._database.execute("REPLACE INTO courses VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def forget(self, call_id: str) -> None:
        self._database.execute("DELETE FROM courses WHERE call_id = ?", (call_id,))

    def add(self, key: str, call_id: str, amount: Decimal) -> None:
        self._database.execute("REPLACE INTO shares VALUES (?, ?, ?, ?)", (key, call_id, *in_parts(amount)))

    def find(self, key: str, call_id: str | None) -> tuple[Decimal, Course] | None:
        row = self._database.execute(f"{_OF_A_KEY} AND call_id = ?", (key, call_id)).fetchone()
        return (of_parts(*row[:2]), _course(*row[2:])) if row else None

    def total(
        self, key: str, name: str, span_of: Callable[[Course], Span], begun_before: Point, ended_by: Point
    ) -> Decimal:
        """The shares whose span had begun, less those whose span had ended. `name` stands for `span_of`.

        Both are running totals, or each call would add up its whole window again.
        """
        series = self._series(key, f"{key} {name}", span_of)
        begun, ended = (
            of_parts(*self._database.execute(_TOTAL_BEFORE, (series, *edge)).fetchone() or (0, 0))
            for edge in ((False, *begun_before), (True, ended_by.at, ended_by.seq + 1))
        )
        return begun - ended

    def _series(self, key: str, name: str, span_of: Callable[[Course], Span]) -> int | None:
        execute = self._database.execute
        if known := execute("SELECT id FROM series WHERE name = ?", (name,)).fetchone():
            return int(known[0])
        series = execute("INSERT INTO series (name) VALUES (?)", (name,)).lastrowid
        for units, billionths, *course in execute(_OF_A_KEY, (key,)):
            if (span := span_of(_course(*course))).first < span.last:
                edges = [(is_end, *point, units, billionths) for is_end, point in enumerate(span)]
                self._database.executemany("INSERT INTO edges VALUES (?, ?, ?, ?, ?)", edges)
        execute(_ADD_UP, (series,))
        execute("DELETE FROM edges")
        return series


@contextmanager
def open_shares() -> Iterator[Shares]:
    try:
        # Without a name, SQLite keeps what outgrows its cache in a temporary file.
        with closing(sqlite3.connect("")) as database:
            database.executescript(_SCHEMA)
            yield Shares(database)
    except sqlite3.OperationalError as error:
        raise no_scratch_space(error) from None


def no_scratch_space(error: Exception) -> SaysoError:
    return SaysoError(f"cannot keep a temporary file: {error}. Set TMPDIR to a folder that has room.")


def _course(_: str, *columns: int) -> Course:
    first, last, seen = (Point(*columns[index : index + 2]) for index in (0, 2, 4))
    return Course(Span(first, last), seen, None if columns[6] is None else bool(columns[6]))
