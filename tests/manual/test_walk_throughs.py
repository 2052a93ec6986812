"""The pages' commands, entered as they stand against a real server, do what the pages say.

Each test unpacks all of its page's blocks, so that a new one fails until it is followed too.
"""

import csv
import json
import re
import sqlite3
from contextlib import asynccontextmanager, closing

import pytest

from sayso.config.yaml12 import parse_yaml
from tests.manual.pages import page_named
from tests.manual.reader import fits, reading
from tests.scenarios.company.test_jobs import example as example_with_service
from tests.support.api import Run
from tests.support.cast import open_question, text_in, until_listed
from tests.support.example import REQUEST, copy_example, refunds, without_models
from tests.support.model import call, calls, says
from tests.support.pictures import picture
from tests.support.server import Server
from tests.support.waiting import eventually


def steps(page):
    return page_named(page).blocks("sh", "console")


def keys_in(page):
    return parse_yaml(page_named(page).blocks("yaml")[0].text).root


async def test_quick_start(start, tmp_path):
    config, script, _ = page_named("quick-start.md").blocks("yaml")
    # test_install.py covers installing, and the last step takes a provider's key.
    _install, serve, chat, look, record, _real_model = steps("quick-start.md")
    for block in (config, script):
        (tmp_path / block.text.split()[1]).write_text(block.text)
    assert serve.text == "sayso serve\n"
    sayso = await start.serve(Server(tmp_path))

    async with reading(sayso, needs=()) as reader:
        # A pipe does not echo what is typed.
        [(command, shown)] = chat.exchanges
        typed = re.compile(r"(?:(?<=you> )|(?<=\[y/N\] ))\w+")
        printed = await reader.enter(f"printf '%s\\n' {' '.join(typed.findall(shown))} | {command}")
        assert fits(printed, f"Talking to …\n{typed.sub('', shown)}you>\nTo carry on…"), printed
        await reader.follow(look)
        await reader.follow(record)


@pytest.fixture(scope="module")
async def served_example(start_shared, tmp_path_factory):
    (examples := tmp_path_factory.mktemp("clone") / "examples").mkdir()
    folder = copy_example(examples)
    return await start_shared.serve(Server(folder, without_models(folder)))


@pytest.fixture
def example(served_example):
    """As `make run` serves it where there is no model, with nothing refunded yet."""
    if refunds(served_example.folder):
        with closing(sqlite3.connect(served_example.folder / "shop.db")) as shop, shop:
            shop.execute("DELETE FROM refunds")
    return served_example


async def test_durable_runs(example):
    begin, look, approve, upload, attach = steps("api.md")
    clone = example.folder.parents[1]
    (clone / "receipt.png").write_bytes(picture())

    async with reading(example, clone) as reader:
        run = json.loads(await reader.follow(begin))
        await Run(example.admin, run["id"], run["threadId"]).until("waiting")
        assert [one["tool"] for one in json.loads(await reader.follow(look))["items"]] == ["refund_order"]
        assert refunds(example.folder) == []
        assert re.search(r"event: final\n.*Refunded \$89\.00", await reader.follow(approve))
        assert refunds(example.folder) == [("A17", 8900)]

        file = json.loads(await reader.follow(upload))
        run = json.loads(await reader.follow(attach))
    message, _ = await Run(example.admin, run["id"], run["threadId"]).events("message")
    assert (message["parts"][-1]["fileId"], message["parts"][-1]["mediaType"]) == (file["id"], "image/png")


async def test_invoke(example):
    hello, ask, approve = steps("invoke.md")
    async with reading(example, needs=("curl", "jq")) as reader:
        assert re.search(r"event: final\n.*I am a script", await reader.follow(hello))
        await reader.follow(ask)
        assert refunds(example.folder) == []
        # The page says that the same request again gets the recorded result.
        for _ in range(2):
            assert re.search(r"event: final\n.*Refunded \$89\.00", await reader.follow(approve))
            assert refunds(example.folder) == [("A17", 8900)]


async def test_approvals_and_their_activity(example):
    listing, approve = steps("approvals.md")
    # The story on that page is the on-call guide's. The quick start has one that is followed.
    read, _story, verify, export = steps("activity.md")
    run = await example.admin.start(REQUEST)
    await run.approval()

    async with reading(example, needs=()) as reader:
        await reader.follow(listing)
        await reader.follow(approve)
        await run.finished()
        assert refunds(example.folder) == [("A17", 2000)]

        for line in read.text.splitlines():
            await reader.enter(line)
        await reader.follow(verify)
        await reader.follow(export)
    with (example.folder / "calls.csv").open(encoding="utf-8-sig") as file:
        assert json.loads([*csv.DictReader(file)][-1]["args"]) == {"order_id": "A17", "amount": 20}
    assert run.id in (example.folder / "quarter.jsonl").read_text()


async def test_triggers_and_questions(start, model):
    [fire], [answer] = steps("triggers.md"), steps("planning.md")
    [trigger] = keys_in("triggers.md")["triggers"]
    sayso = await start({"ALERT_SECRET": "the-alert-secret"}, triggers=[trigger], askUser={})
    ask = call("ask_user", question="Which colour?", options=[{"label": "Blue"}, {"label": "Red"}])
    model.script(says("Looking."), calls(ask), says("Dark blue it is."))

    async with reading(sayso) as reader:
        first, again = [json.loads(await reader.follow(fire)) for _ in range(2)]
        assert first["id"] == again["id"]
        await eventually(lambda: model.requests)
        assert text_in(model.requests[0]["messages"][-1]).startswith("Alert Disk full is firing.")

        run = await sayso.admin.start()
        await open_question(run)
        [function] = re.findall(r"^api\(\).*", steps("api.md")[0].text, re.MULTILINE)
        await reader.enter(f"KEY=$(cat .sayso/admin.key); {function}")
        for line in answer.text.splitlines():
            await reader.enter(line)
    await run.finished()
    [result] = map(json.loads, model.last_results)
    assert (result["selected"], result["text"]) == (["Blue"], "but dark")


@asynccontextmanager
async def guide(name, service, url_variable, start, clone, **secrets):
    """A reader who has set up a second terminal, beside what the guide's `make` target starts."""
    make, set_up = steps(f"guides/{name}.md")
    assert make.text == f"make {name}\n"
    (examples := clone / "examples").mkdir()
    async with (
        example_with_service(name, service, url_variable, start, examples, **secrets) as (sayso, effects),
        reading(sayso, clone) as reader,
    ):
        (sayso.folder / ".env").write_text("".join(f"{key}={value}\n" for key, value in secrets.items()))
        await reader.follow(set_up)
        yield reader, sayso.admin, effects


async def test_support_desk(start, tmp_path):
    secrets = {"SHOP_TOKEN": "the-shop-token", "STOREFRONT_KEY": "the-storefront-key"}
    tries = [span for span in page_named("guides/support-desk.md").spans if span.startswith("say ")]
    serving = guide("support-desk", "shop.py", "SHOP_URL", start, tmp_path, **secrets)
    async with serving as (reader, admin, effects):
        for command in tries:
            await reader.enter(command)
        assert effects() == ["shop: refunded $89.00 on A17"]
        [approval] = await until_listed(admin, "/approvals?status=pending")
        assert approval["resource"] == "cust-1/A18"


async def test_on_call(start, tmp_path):
    secrets = {"FLEET_TOKEN": "the-fleet-token", "ALERT_SECRET": "the-alert-secret"}
    async with guide("on-call", "fleet.py", "FLEET_URL", start, tmp_path, **secrets) as (_, admin, effects):
        [approval] = await until_listed(admin, "/approvals?status=pending")
        assert (approval["tool"], approval["args"]["service"], effects()) == ("rollback", "checkout", [])
