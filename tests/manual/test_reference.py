import json
import subprocess
import sys

import pytest

from docs.reference import PAGES
from tests.support.needs import ROOT

GENERATED = [page for page in PAGES if "<!-- generated:" in page.read_text()]
_PRINT_ALL = """
import json
from docs.reference import PAGES, refreshed
print(json.dumps({str(page): refreshed(page.read_text()) for page in PAGES}))
"""


@pytest.fixture(scope="module")
def refreshed():
    """In a new process, like `make docs`: the order of a `Literal` depends on what was imported before."""
    return json.loads(subprocess.check_output([sys.executable, "-c", _PRINT_ALL], cwd=ROOT))


@pytest.mark.parametrize("page", GENERATED, ids=lambda page: page.name)
def test_a_reference_table_says_what_the_code_says(page, refreshed):
    text = page.read_text()
    assert text.count("<!-- generated:") == text.count("\n<!-- end -->")
    assert text == refreshed[str(page)], "Run `make docs`."
