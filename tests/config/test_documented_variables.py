"""The manual's environment variables, held against the names in the code that touches the environment."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
SECTION = (
    (ROOT / "docs/configuration.md").read_text().partition("\n## Environment\n")[2].partition("\n## ")[0]
)
NO_SETTINGS = {
    # The system's own, which Sayso looks at or passes on.
    *("DISPLAY", "WAYLAND_DISPLAY", "FONTCONFIG_FILE", "FONTCONFIG_PATH", "HOME", "LANG", "LC_ALL"),
    *("LD_LIBRARY_PATH", "LOGNAME", "PATH", "PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE", "SHELL", "TERM"),
    *("TMPDIR", "TZ", "USER"),
    # Set by Sayso, for its children and libraries.
    *("OPENBLAS_NUM_THREADS", "PAGER", "PROMETHEUS_MULTIPROC_DIR", "PYDANTIC_AI_NO_VERSION_CHECK"),
    *("PYTHONUNBUFFERED", "SAYSO_PROCESS", "SAYSO_PYTHON", "SAYSO_TEST_REPORT", "SAYSO_WORKER"),
    "TOKENIZERS_PARALLELISM",
    # Read by a cloud's own library, and named only to be redacted.
    *("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AZURE_CLIENT_SECRET"),
    # No variables at all.
    *("ALL", "GET", "KEY", "MCP", "NFKD", "POST"),
}


def names_in_the_code():
    sources = (path.read_text() for path in (ROOT / "src/sayso").rglob("*.py"))
    return {
        node.value
        for source in sources
        if re.search(r"\b(environ|getenv|envvar)\b", source)
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Constant) and re.fullmatch(r"[A-Z][A-Z0-9_]{2,}", str(node.value))
    }


def names_in(text):
    return set(re.findall(r"`([A-Z][A-Z0-9_]+)`", text))


def test_the_table_has_each_variable_that_is_read_and_no_other():
    rows = (line.split("|")[1] for line in SECTION.splitlines() if line.startswith("|"))
    listed = names_in("".join(rows))
    further_pages = re.findall(r"\(([\w-]+\.md)", SECTION.strip().rpartition("\n\n")[2])
    elsewhere = names_in("".join((ROOT / "docs" / page).read_text() for page in further_pages))
    in_the_code = names_in_the_code()

    assert in_the_code - listed - elsewhere - NO_SETTINGS == set(), "Add it to docs/configuration.md."
    assert listed - in_the_code == set()
