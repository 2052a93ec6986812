"""From a file's bytes to its passages."""

import re
from io import BytesIO

import pytest
from pypdf import PdfWriter

from sayso.engine.knowledge.reading import markdown, plain, web_page
from sayso.engine.knowledge.reading import pdf as pdf_reading
from sayso.engine.knowledge.reading.cutting import PASSAGE_CHARS, cut
from sayso.engine.knowledge.reading.formats import Contents, UnreadableError
from sayso.engine.knowledge.reading.outline import clean
from sayso.telemetry import redaction
from tests.support.documents import PICTURE, pdf

GUIDE = """---
title: "Café guide"
---
Before all.

Brewing
=======
## The *first* `pour`
Wait a minute.

```sh
# no heading
```
## Empty
# Cleaning
Rinse.
"""
PAGE = """<meta charset="utf-8">
<title>Café guide</title>
<h1>Café brewing</h1>
<p>Wait a
minute.
<pre>a
  b</pre>
"""
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 3).encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "trailing blank lines": lambda text: f"{text}\n   \n\n".encode(),
    "trailing spaces": lambda text: text.replace("\n", " \n").encode(),
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-le"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "accents apart": lambda text: text.replace("é", "e\u0301").encode(),
    "no-break spaces": lambda text: text.replace(" ", "\xa0").encode(),
    "colour codes": lambda text: text.replace("Wait", "\x1b[1;32mWait\x1b[0m").encode(),
    "nul padding": lambda text: text.replace("minute.", "minute.\0\0").encode(),
}


def read(module, data):
    return cut(module.read(data))


def parts(reading):
    return [(one.location, one.text) for one in reading.passages]


@pytest.mark.parametrize("kind", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(kind):
    for module, text in ((markdown, GUIDE), (plain, GUIDE), (web_page, PAGE)):
        clean = read(module, text.encode())
        assert "Wait a minute." in "".join(one.text for one in clean.passages)
        assert read(module, SAVED[kind](text)) == clean


def test_a_page_that_was_saved_anew_is_not_read_by_its_old_declaration():
    page = '<meta charset="windows-1251"><p>Чай'
    for encoding in ("cp1251", "utf-8", "utf-8-sig", "utf-16"):
        assert parts(read(web_page, page.encode(encoding))) == [(None, "Чай")]


def test_markdown_is_cut_at_its_headings():
    reading = read(markdown, GUIDE.encode())
    assert reading.title == "Café guide"
    assert parts(reading) == [
        (None, "Before all."),
        ("Brewing › The first pour", "Wait a minute.\n\n```sh\n# no heading\n```"),
        ("Brewing › Empty", "Empty"),
        ("Cleaning", "Rinse."),
    ]


def test_long_text_is_cut_between_paragraphs_and_loses_nothing():
    paragraphs = [f"Paragraph {number}.\n" + "word " * 70 + "end" for number in range(9)]
    lines = (text := "\n\n".join(paragraphs)).split("\n")
    passages = read(plain, text.encode()).passages
    assert "\n\n".join(one.text for one in passages) == text and len(passages) == 3
    for one in passages:
        first, last = map(int, one.location.removeprefix("Lines ").split("-"))
        assert "\n".join(lines[first - 1 : last]) == one.text
    assert [len(one.text) for one in read(plain, b"x" * (PASSAGE_CHARS + 1)).passages] == [PASSAGE_CHARS, 1]


def test_html_gives_what_a_reader_sees():
    page = """<meta charset="shift_jis"><title>お茶</title><style>p {}</style><nav><nav>a</nav>Home</nav>
    <h1>Tea &amp; <b>cake</b></h1><p>Steep <i>three</i>
    minutes.<script>alert("<p>")</script><table><tr><th>Kind<td>Heat<tr><td>Green</td> <td>80</td></table>
    <h2>Never closed<pre>a\n  b</pre>"""
    reading = read(web_page, page.encode("shift_jis"))
    assert reading.title == "お茶"
    assert parts(reading) == [
        ("Tea & cake", "Steep three minutes.\n\nKind | Heat\nGreen | 80"),
        ("Tea & cake › Never closed", "a\n  b"),
    ]


def test_a_pdf_is_cut_at_its_pages_and_tells_of_those_without_text():
    reading = read(pdf_reading, pdf("One", b"", PICTURE, "Four"))
    assert parts(reading) == [("Page 1", "One"), ("Page 4", "Four")]
    assert "on page 3." in reading.fault
    assert parts(read(pdf_reading, locked(""))) == [("Page 1", "Inside")]


def locked(password):
    writer = PdfWriter(clone_from=BytesIO(pdf("Inside")))
    writer.encrypt(password, "owner")
    writer.write(saved := BytesIO())
    return saved.getvalue()


def test_what_cannot_be_read_is_refused_with_its_cause():
    for module, data, cause in [
        (pdf_reading, locked("open sesame"), "needs a password"),
        (pdf_reading, b"<html>Sign in</html>", "not a PDF"),
        (plain, b"PK\x03\x04\x00\x00x", "not text"),
        (plain, "é\n".encode() + b"\xe9", "Line 2 is in an unknown encoding"),
        (web_page, b"<meta charset=nothing>", "nothing, is unknown"),
        (plain, b"word " * 700_000, "more than 3,000,000 characters"),
    ]:
        with pytest.raises(UnreadableError, match=cause):
            module.read(data)


def test_too_many_passages_are_refused():
    assert "10,000 passages" in read(web_page, b"<h1>a</h1>" * 10_001).fault


@pytest.fixture
def keep_secret(monkeypatch):
    monkeypatch.setattr(redaction, "_spellings", ())
    return lambda secret: redaction.register_secrets([secret])


@pytest.mark.parametrize("secret", ["QQQQ-ZZZZ", "QQQQ  ZZZZ. QQ", "QQQQ\nZZZZ\n\nQQ\n", "QQQQe\u0301ZZZZ"])
def test_no_cut_leaves_a_piece_of_a_secret(keep_secret, secret):
    keep_secret(secret)
    for before in range(PASSAGE_CHARS - len(secret), PASSAGE_CHARS):
        text, label = "x" * before + secret, "x" * (before - PASSAGE_CHARS + 120) + secret
        for reading in (
            read(plain, text.encode()),
            read(markdown, f"# {label}\n{text}".encode()),
            read(web_page, f"<title>{label}</title><h2>{label}</h2>{text}".encode()),
            cut(Contents(damage=clean("x" * (before - PASSAGE_CHARS + 200) + secret))),
        ):
            assert not re.search("[QZ]", repr(reading))


def test_a_secret_of_several_lines_shifts_no_line_and_words_that_spell_one_stay(keep_secret):
    keep_secret("change\nthis\nnow")
    keep_secret("changeme")
    reading = read(plain, b"change\r\nthis\r\nnow\r\nchange me")
    assert parts(reading) == [("Lines 1-4", "[redacted]\n\n\nchange me")]
