"""What the manual points to exists, and what the code has is in the manual."""

import ast
import re
from urllib.parse import unquote, urlsplit

import pytest

from docs.reference.shapes import api
from docs.reference.tools import built_ins
from sayso.server.problems import _STATUSES
from tests.manual.pages import MANUAL, page_at, page_named
from tests.support.needs import ROOT

OUTSIDE_THE_API = {"POST /invoke", "GET /", "GET /health", "GET /ready", "GET /metrics"}
each_page = pytest.mark.parametrize("page", MANUAL, ids=str)


@each_page
def test_its_links_lead_somewhere(page):
    def is_broken(link):
        target = (page.path.parent / unquote(link.path)).resolve() if link.path else page.path
        return not target.exists() or (link.fragment and link.fragment not in page_at(target).anchors)

    assert [one.geturl() for one in map(urlsplit, page.links) if not one.scheme and is_broken(one)] == []


@each_page
def test_the_routes_that_it_names_exist(page):
    def plain(route):
        return re.sub(r"\{\w+\}|(?<=/)[A-Z_]+\b", "*", route.replace("/api/v1", "").partition("?")[0])

    known = {plain(f"{method.upper()} {path}") for path, one in api()["paths"].items() for method in one}
    named = {plain(span) for span in page.spans if re.fullmatch(r"(GET|POST|PUT|PATCH|DELETE) /\S*", span)}
    assert named - known - OUTSIDE_THE_API == set()


def test_every_built_in_tool_has_a_row():
    text = "".join(page.path.read_text() for page in MANUAL)
    tables = "".join(re.findall(r"<!-- generated: tools \S.*?<!-- end -->", text, re.DOTALL))
    assert sorted(re.findall(r"^\| `(\w+)`", tables, re.MULTILINE)) == sorted(one.name for one in built_ins())


def test_the_table_of_errors_has_every_code_that_is_spelt_out_where_it_is_raised():
    """Others are put together or passed on, which is why that table is not generated."""
    raised = set()
    for path in (ROOT / "src" / "sayso").rglob("*.py"):
        if re.search(r"\b(RefusedError|problem)\(", source := path.read_text()):
            for node in ast.walk(ast.parse(source)):
                match node:
                    case ast.Call(
                        ast.Name("RefusedError" | "problem") | ast.Attribute(attr="problem"),
                        [ast.Constant(kind), ast.Constant(code), *_],
                    ):
                        raised.add((_STATUSES.get(kind, kind), code))

    rows = re.findall(r"^\| (\d{3}) \|.*\| (.*) \|$", page_named("api.md").path.read_text(), re.MULTILINE)
    listed = {(int(status), code) for status, codes in rows for code in re.findall(r"`(\w+)`", codes)}
    assert raised and raised - listed == set()
