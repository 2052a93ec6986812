import asyncio
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.telemetry import redaction
from sayso.tools.builtin.workspace import shell
from sayso.tools.builtin.workspace.printed import Piece, Printed, last_lines

PARTS = [*"'\"\\ \t\n;&|<>()$`#{}=*!", "m", " touch m ", "$(touch m)", "'a b'", '"a b"', "\\;", "'; touch m'"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PARTS), max_size=6))
def test_the_shell_runs_exactly_one_command_for_a_simple_one(tmp_path_factory, parts):
    command = "true " + "".join(parts)
    if shell.is_simple(command):
        folder = tmp_path_factory.mktemp("shell")
        traced = subprocess.run(
            shell.argv_of(f"set -x\n{command}"), cwd=folder, capture_output=True, text=True
        )
        assert [line.split()[:2] for line in traced.stderr.splitlines()] == [["+", "true"]]
        assert list(folder.iterdir()) == []


@pytest.mark.parametrize("command", ["ls '", 'ls "', "ls 'a' '; touch m", 'ls "a; touch m'])
def test_a_command_with_an_open_quote_is_not_simple(command):
    assert not shell.is_simple(command)


async def test_a_secret_or_a_character_that_is_cut_anywhere_is_rejoined(monkeypatch):
    monkeypatch.setattr(redaction, "_spellings", ("very-secret",))
    data = "é very-secret 🙂\n".encode()

    class TwoReads:
        def __init__(self, cut):
            self.parts = [b"", data[cut:], data[:cut]]

        async def read(self, _):
            return self.parts.pop()

    async def shown_when_cut_at(cut):
        shown = []
        printed = Printed(lambda channel, offset, text: shown.append(text))
        await printed.read("stdout", TwoReads(cut))
        printed.show_news()
        return "".join(shown)

    assert set(await asyncio.gather(*map(shown_when_cut_at, range(1, len(data))))) == {"é [redacted] 🙂\n"}


def test_the_last_lines_tell_where_output_was_not_kept():
    pieces = [Piece(0, "stderr", 0, "a\nb"), Piece(3, "stdout", 0, "x"), Piece(90, "stderr", 10, "c\n")]
    assert last_lines(pieces, "stderr", 9, 99) == ("a\nb\n[7 characters were not kept]\nc\n", False)
    assert last_lines(pieces, "stderr", 1, 99) == ("c\n", True)
    assert last_lines(pieces, "stdout", 1, 99) == ("x", False)
