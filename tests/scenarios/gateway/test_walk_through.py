"""The commands of docs/gateway.md do what the page says."""

import re
import shutil
import sqlite3
from contextlib import closing

from tests.support.needs import ROOT, unavailable
from tests.support.server import Server, run_sayso, write_config

KEYS = {"ASSISTANT_KEY": "key-of-the-assistant", "ANA_KEY": "key-of-ana-the-approver"}


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / "gateway.md").read_text(), re.DOTALL)


async def test_the_walk_through_refunds_once(start, tmp_path):
    if not shutil.which("curl"):
        unavailable("needs curl")
    shutil.copy(ROOT / "examples" / "refund-desk" / "shop.py", tmp_path)
    write_config(tmp_path, blocks("yaml")[0])
    sayso = await start.serve(Server(tmp_path, KEYS))

    shell = await run_sayso(
        "-ec", "".join(blocks("sh")), program=("sh",), env=KEYS | {"SAYSO_URL": sayso.url}
    )

    assert (shell.code, shell.stderr) == (0, "")
    story = r'"lookup_order".*waits for approval.*"status":"approved".*Refunded \$89\.00 on order A17\.'
    assert re.search(story, shell.stdout, re.DOTALL), shell.stdout
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        assert shop.execute("SELECT order_id, cents FROM refunds").fetchall() == [("A17", 8900)]
