"""examples/refund-desk, copied to where it may keep its files."""

import shutil
import sqlite3
from contextlib import closing

from tests.support.needs import ROOT
from tests.support.waiting import free_port

REQUEST = "Please refund order A17 in full."


def copy_example(parent):
    leftovers = shutil.ignore_patterns(".*", "*.db", "*.db-*", "__pycache__")
    return shutil.copytree(ROOT / "examples" / "refund-desk", parent / "refund-desk", ignore=leftovers)


def without_models(folder):
    """An environment in which neither Ollama nor the hub answers, and no model is cached."""
    closed = f"http://127.0.0.1:{free_port()}"
    return {"OLLAMA_BASE_URL": f"{closed}/v1", "HF_ENDPOINT": closed, "HF_HOME": str(folder / "hf")}


def refunds(folder):
    if not (folder / "shop.db").exists():
        return []
    with closing(sqlite3.connect(folder / "shop.db")) as database:
        return database.execute("SELECT order_id, cents FROM refunds").fetchall()


async def assert_refunds_once(sayso, paused):
    """From the pause on the example's request: nothing is paid before approval, and a replay pays nothing."""
    assert paused.names[-1] == "run_paused", paused.raw
    assert refunds(sayso.folder) == []

    approved = await sayso.invoke(paused.approved())
    assert refunds(sayso.folder) == [("A17", 8900)]

    replayed = await sayso.invoke(paused.approved())
    assert refunds(sayso.folder) == [("A17", 8900)]
    # The shop would refuse a second full refund by itself, so only its reply shows that it was not asked.
    for run in (approved, replayed):
        assert "Refunded $89.00 on order A17." in str(run.outputs)
    return approved
