"""Unified diffs, bounded in time and size. Making one takes CPU, so it belongs in a thread."""

import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from sayso.telemetry.redaction import redact
from sayso.tools.builtin.workspace.texts import decode, split_lines

MAX_CHARS = 100_000
_CONTEXT = 3
_SECONDS = 1.0
_MAX_PAIRS = 40_000
"""difflib is cubic at worst and cannot be interrupted, so it only gets short stretches."""

_Stretch = tuple[int, int, int, int]
"""Where it begins and ends in the old lines, and in the new."""


@dataclass(frozen=True, slots=True)
class Diff:
    text: str
    added: int
    removed: int
    truncated: bool = False
    """The text is cut. The counts are still those of the whole."""
    binary: bool = False


def diff_of_files(path: str, before: bytes | None, after: bytes | None) -> Diff:
    """None stands for a file that does not exist. Secrets are taken out."""
    old, new = decode(before or b""), decode(after or b"")
    if old is None or new is None:
        return Diff("", 0, 0, binary=True)
    old_text, new_text = redact(old.text), redact(new.text)
    return unified_diff(path, None if before is None else old_text, None if after is None else new_text)


def unified_diff(path: str, before: str | None, after: str | None) -> Diff:
    old, new = split_lines(before or ""), split_lines(after or "")
    changes = list(_changes(old, new))
    if not changes:
        return Diff("", 0, 0)
    added, removed = sum(one[3] - one[2] for one in changes), sum(one[1] - one[0] for one in changes)
    name = path.replace("\n", "\\n").replace("\r", "\\r")
    parts = [
        "--- /dev/null\n" if before is None else f"--- a/{name}\n",
        "+++ /dev/null\n" if after is None else f"+++ b/{name}\n",
    ]
    room = MAX_CHARS - sum(map(len, parts))
    for line in _hunks(old, new, changes):
        if len(line) > room:
            return Diff("".join([*parts, f"{line[:room]}\n" if room > 1 else ""]), added, removed, True)
        parts.append(line)
        room -= len(line)
    return Diff("".join(parts), added, removed)


def _changes(old: list[str], new: list[str]) -> Iterator[_Stretch]:
    """A patience diff, in order. When time is up, what is left counts as replaced: longer, but still true."""
    deadline = time.monotonic() + _SECONDS
    stack = [(0, len(old), 0, len(new))]
    while stack:
        a, a_end, b, b_end = stack.pop()
        while a < a_end and b < b_end and old[a] == new[b]:
            a, b = a + 1, b + 1
        while a < a_end and b < b_end and old[a_end - 1] == new[b_end - 1]:
            a_end, b_end = a_end - 1, b_end - 1
        if a == a_end and b == b_end:
            continue
        in_time = a < a_end and b < b_end and time.monotonic() < deadline
        common = _common_lines(old[a:a_end], new[b:b_end]) if in_time else []
        if not common:
            yield a, a_end, b, b_end
            continue
        for i, j in reversed(common):
            stack.append((a + i + 1, a_end, b + j + 1, b_end))
            a_end, b_end = a + i, b + j
        stack.append((a, a_end, b, b_end))


def _common_lines(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """Positions of equal lines, rising on both sides."""
    if len(old) * len(new) <= _MAX_PAIRS:
        blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
        return [(i + step, j + step) for i, j, size in blocks for step in range(size)]
    in_old, in_new = Counter(old), Counter(new)
    unique = {line: j for j, line in enumerate(new) if in_new[line] == 1 == in_old[line]}
    return _longest_rise([(i, unique[line]) for i, line in enumerate(old) if line in unique])


def _longest_rise(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    ends: list[int] = []
    lengths = []
    for _, j in pairs:
        lengths.append(length := bisect_left(ends, j))
        ends[length : length + 1] = [j]
    rise: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(rise) - 1:
            rise.append(pair)
    return rise[::-1]


def _hunks(old: list[str], new: list[str], changes: list[_Stretch]) -> Iterator[str]:
    groups: list[list[_Stretch]] = []
    for change in changes:
        if not groups or change[0] - groups[-1][-1][1] > 2 * _CONTEXT:
            groups.append([])
        groups[-1].append(change)
    for group in groups:
        first, last = group[0], group[-1]
        lead, trail = min(_CONTEXT, first[0]), min(_CONTEXT, len(old) - last[1])
        at = first[0] - lead
        yield f"@@ -{_span(at, last[1] + trail)} +{_span(first[2] - lead, last[3] + trail)} @@\n"
        for a, a_end, b, b_end in group:
            yield from _marked(" ", old[at:a])
            yield from _marked("-", old[a:a_end])
            yield from _marked("+", new[b:b_end])
            at = a_end
        yield from _marked(" ", old[at : at + trail])


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _marked(mark: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield mark + line if line.endswith("\n") else f"{mark}{line}\n\\ No newline at end of file\n"
