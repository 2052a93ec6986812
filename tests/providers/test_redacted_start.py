"""Quoting the start of a text that may hold secrets."""

import pytest

from sayso.telemetry import redaction
from sayso.telemetry.redaction import redact, redacted_start, register_secrets

SHORT, LONG = "hunter-2", "sk-" + "x" * 400


@pytest.mark.parametrize(
    "text", [LONG * 30, f"key {LONG} and {SHORT}; " * 9, SHORT * 30, "plain " * 30], ids=len
)
def test_it_is_the_start_of_the_whole_redacted_text(monkeypatch, text):
    monkeypatch.setattr(redaction, "_spellings", ())
    register_secrets([SHORT, LONG])

    for max_chars in range(120):
        assert redacted_start(text, max_chars) == redact(text)[:max_chars]
