"""Shell completion, asked for as each shell does."""

import subprocess

import pytest

from tests.support.server import clean_environment, run_sayso

IN_BASH = """
sayso --install-completion > /dev/null
source ~/.bash_completions/sayso.sh
COMP_WORDS=(sayso "$@") COMP_CWORD=$#
_sayso_completion sayso
echo "${COMPREPLY[*]}"
"""


def test_bash_completes_once_that_is_installed(tmp_path):
    line = ["--version", "policy", "test", "--fail-on", ""]

    finished = subprocess.run(
        ["bash", "-ec", IN_BASH, "bash", *line], env=clean_environment(HOME=tmp_path), capture_output=True
    )

    assert finished.stdout.split() == [b"looser", b"change", b"unknown"], finished.stderr


@pytest.mark.parametrize("shell", ["zsh", "fish"])
@pytest.mark.parametrize(
    ("line", "word"), [("sayso ap", "approvals"), ("sayso activity list --si", "--since")]
)
async def test_zsh_and_fish_get_their_answers_without_the_server_being_loaded(shell, line, word):
    asking = {"_SAYSO_COMPLETE": f"complete_{shell}", "_TYPER_COMPLETE_ARGS": line}

    finished = await run_sayso(
        env={**asking, "_TYPER_COMPLETE_FISH_ACTION": "get-args", "PYTHONPROFILEIMPORTTIME": 1}
    )

    assert word in finished.stdout and "serve" not in finished.stdout
    assert not any(name in finished.stderr for name in ("sqlalchemy", "fastapi"))
