"""What a test needs from the machine."""

import os
import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NODE_FOLDER = ROOT / "tests" / "node"


def unavailable(reason):
    """CI has everything, so there a skip would hide a broken set-up."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def node_program(name):
    program = NODE_FOLDER / "node_modules" / ".bin" / name
    if not (shutil.which("node") and program.exists()):
        unavailable(f"needs Node and the npm package behind {name}; `make test` installs it where npm exists")
    return str(program)


def check_builds(message):
    """Sayso itself says when a library has no build for this Python."""
    if lacking := re.search(r"needs (\S+)\. Install that, or where it has no build", message):
        unavailable(f"needs {lacking[1]}, which has no build for this Python")
