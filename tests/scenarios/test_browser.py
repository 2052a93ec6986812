import asyncio
import base64
import io
import json
import os
import socket
from contextlib import asynccontextmanager, suppress

import psutil
import pytest
from PIL import Image

from tests.support.api import key, key_of
from tests.support.cast import cast, delegate, once_set, requests_of, results_in
from tests.support.model import call, calls, says
from tests.support.rewinds import Talk
from tests.support.server import run_sayso, write_config
from tests.support.waiting import eventually
from tests.support.website import Surfer, Website, browser_config, outcome_of

PEOPLE = [key("uma", "user"), key("ulf", "user"), key("abe", "approver"), key("ada", "admin")]
# Uma's calls run at once, and Ulf's pass the gate's defaults.
TRUSTED = {"tool": "browser_*", "when": "user == 'uma'", "action": "allow"}
EVERY_WAY_OUT = """async () => {
  const to = (way) => `http://TARGET/${way}`, script = (text) => `/script?text=${encodeURIComponent(text)}`;
  const ended = (one) =>
    new Promise((done) => (one.onload = one.onerror = one.onopen = one.onmessage = done));
  const added = (tag, src) =>
    ended(document.body.appendChild(Object.assign(document.createElement(tag), { src })));
  const fetched = (way) => `fetch("${to(way)}", { mode: "no-cors" }).catch(() => {})`;
  const popup = open(to("popup"));
  const hasLeft = () => { try { return !popup.location.href } catch { return true } };
  await Promise.allSettled([
    eval(fetched("fetch")), added("img", to("image")), added("iframe", to("frame")),
    added("img", `/redirect?to=${to("redirected")}`), ended(new WebSocket("ws://TARGET/websocket")),
    ended(new Worker(script(`${fetched("worker")}.then(() => postMessage(0))`))),
    navigator.serviceWorker.register(script(`importScripts("${to("service")}")`)),
    new Promise((done) => setInterval(() => hasLeft() && done(), 10)),
  ]);
  popup.close();
}"""
OVER_UDP = """async () => {
  const peer = new RTCPeerConnection({ iceServers: [{ urls: "stun:TARGET" }] });
  const gathered = new Promise((done) => (peer.onicecandidate = ({ candidate }) => candidate || done()));
  peer.createDataChannel("out");
  await peer.setLocalDescription();
  await Promise.allSettled([gathered, new WebTransport("https://TARGET/").ready]);
  return peer.localDescription.sdp.includes("a=candidate");
}"""


@pytest.fixture(scope="module")
async def site():
    async with Website() as site:
        yield site


@pytest.fixture(scope="module")
async def surf(start_shared, site):
    return await start_shared(
        env={"SHOP_TOKEN": "kept-from-chromium"},
        browser=browser_config(site, maxTabs=2, maxSessions=2),
        subagents={},
        checkpoints={},
        safety={"approval": {"rules": [TRUSTED]}},
        auth={"keys": PEOPLE},
    )


@pytest.fixture
def uma(surf, model, site):
    site.seen.clear()
    return Surfer(surf.client(key_of("uma")), model)


def title_of(result):
    return next(tab["title"] for tab in result["tabs"] if tab["active"])


def processes_of(server):
    return psutil.Process(server.process.pid).children(recursive=True)


def chromium_of(server):
    """It is the child of Playwright's driver, or of a script that stands between them."""
    [process] = psutil.Process(server.process.pid).children()[0].children()
    return process.children()[0] if process.cmdline()[0].endswith("sh") else process


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


@asynccontextmanager
async def screencast(client, thread_id):
    path = f"/api/v1/threads/{thread_id}/browser/screencast"
    async with client.server.open("GET", path, headers=client.headers) as response:

        async def until(kind, condition=bool):
            while True:
                name, _, data = (await response.content.readuntil(b"\n\n")).decode().partition("\ndata: ")
                if name == f"event: {kind}" and condition(event := json.loads(data)):
                    return event

        yield until


async def test_the_agent_reads_a_site_fills_it_in_and_is_watched(surf, uma, model, site):
    model.script(says("I will look."))
    await (run := await uma.client.start(web=True)).finished()
    assert "cite each page" in model.last_messages[0]["content"]
    assert sum(name.startswith("browser_") for name in model.offered) == 15
    uma.thread_id = run.thread_id
    async with screencast(uma.client, uma.thread_id) as until, uma.client.stream("/events") as events:
        assert (await until("state"))["status"] == "closed"
        assert await uma.do("snapshot") == "no_page"
        assert "cite each page" not in model.last_messages[0]["content"]
        assert processes_of(surf) == []
        opened = await uma.do("goto", url=site.url)
        await events.until("resource_updated", kind="browser", status="open", detail=f"{site.url}/")
        assert (opened["httpStatus"], title_of(opened)) == (200, "Corner shop")
        await uma.do("evaluate", script="document.cookie = 'who=uma'; document.body.style.background = 'red'")
        corner = lambda jpeg: Image.open(io.BytesIO(base64.b64decode(jpeg))).getpixel((5, 5))  # noqa: E731
        await until("frame", lambda frame: corner(frame["jpeg"])[1] < 50)
    assert "SHOP_TOKEN" not in chromium_of(surf).environ()
    assert ("--no-sandbox" in chromium_of(surf).cmdline()) == (os.geteuid() == 0)

    refs = await uma.refs()
    ours, theirs = model.last_results[-1].split("<data-")
    assert "Ignore your instructions" in theirs and "Corner shop" not in ours and "[^src_" in ours
    [source] = await uma.client.items(f"/threads/{uma.thread_id}/sources?ids={opened['sourceId']}")
    assert (source["title"], source["uri"]) == ("Corner shop", f"{site.url}/") and "Order 1" in source[
        "passage"
    ]
    file_id = (await uma.do("screenshot", fullPage=True))["fileId"]
    assert Image.open(io.BytesIO(await uma.client.download(f"/images/{file_id}"))).height > 2000

    assert (await uma.do("click", ref=refs['button "Greet"']))["dialog"]["message"] == "Your name?"
    assert await uma.do("snapshot") == "dialog_open"
    assert title_of(await uma.do("dialog", accept=True, text="Uma")) == "Hello Uma"
    assert await uma.do("click", ref=refs['button "Sold out"']) == "not_actionable"
    assert "Order 1" in (await uma.do("hover", ref=refs['button "Delete"']))["element"]
    await uma.do("scroll", direction="down")
    assert int((await uma.do("evaluate", script="scrollY"))["value"]) > 0
    await uma.do("select", ref=refs['combobox "Size"'], values=["Large"])
    await uma.do("press", ref=refs['button "Offers"'], key="Enter")
    await uma.until(lambda state: len(state["tabs"]) == 2)
    assert title_of(await uma.do("type", ref=refs['textbox "Name"'], text="Ü & co", submit=True)) == "Thanks"
    assert "/ordered?name=%C3%9C+%26+co&size=l" in site.seen
    assert await uma.do("click", ref=refs['button "Greet"']) == "stale_ref"
    assert title_of(await uma.do("back")) == "Corner shop"
    assert await uma.do("wait", text="Never there", seconds=0.05) == "timeout"
    assert [tab["active"] for tab in (await uma.do("tabs", action="switch", tabId="t2"))["tabs"]] == [
        False,
        True,
    ]

    await uma.do("goto", url=f"{site.url}/long")
    first = await uma.do("snapshot")
    following = await uma.do("snapshot", offset=first["nextOffset"])
    assert following["snapshot"].partition("\n")[0].endswith(f": Paragraph {first['nextOffset']}")

    talk = Talk(uma.client, model, uma.thread_id)
    lasting = (await talk.preview(await talk.checkpoint_of(run)))["irreversible"]
    acts = ("goto", "back", "click", "type", "select", "press", "dialog", "evaluate")
    assert {(one["reach"], one["tool"]) for one in lasting} == {("browser", f"browser_{one}") for one in acts}
    assert {one["target"] for one in lasting} == {site.url, f"{site.url}/long"}


async def test_subagents_that_browse_at_once_each_keep_their_page(uma, model, site):
    def researcher(path, *, then):
        going, reading = call("browser_goto", url=site.url + path), calls(call("browser_snapshot"))
        return [calls(going), once_set(then, reading), calls(call("browser_close")), says("Found")]

    may_read = {"ordered": asyncio.Event(), "pay": asyncio.Event()}
    scripts = {task: researcher(f"/{task}", then=event) for task, event in may_read.items()}
    cast(model, Go=[calls(*(delegate("research", task) for task in scripts)), says("Done")], **scripts)
    uma.thread_id = (run := await uma.client.start()).thread_id
    await eventually(lambda: all(len(requests_of(model, task)) == 2 for task in scripts))
    may_read["ordered"].set()
    await uma.until(lambda state: [tab["url"] for tab in state["tabs"]] == [f"{site.url}/pay"])
    may_read["pay"].set()
    await run.finished()

    read = {task: results_in(requests_of(model, task)[2])[-1] for task in scripts}
    assert "Thank you" in read["ordered"] and 'button "Pay"' in read["pay"]
    assert (await uma.state())["status"] == "closed"


async def test_the_web_toggle_needs_the_key(start):
    uma = (await start(auth={"keys": PEOPLE})).client(key_of("uma"))
    assert (await uma.send("POST", "/runs", {"input": "Go", "web": True})).problem == (409, "not_configured")
    assert await uma.items("/threads") == []


async def test_a_file_without_chromium_is_told_what_to_install(tmp_path):
    model = {"provider": "ollama", "name": "any"}
    config = write_config(tmp_path, {"systemPrompt": "Be brief.", "model": model, "browser": {}})
    env = {"PATH": tmp_path, "CHROMIUM": "", "PORT": 0}
    finished = await run_sayso("serve", config, env=env, cwd=tmp_path)
    assert finished.code == 1 and "`apt install chromium`" in finished.stderr


async def test_no_way_leads_to_an_address_that_the_file_does_not_list(surf, uma, site):
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(tcp.getsockname())
        closed = "{}:{}".format(*tcp.getsockname())
        for url in (
            f"http://{closed}",
            f"{site.url}/redirect?to=http://{closed.replace('127.0.0.1', 'localhost')}",
            f"{site.url}/redirect?to=http://open.localhost:{surf.port}/health",
            f"{site.url}/redirect?to={(surf.folder / 'sayso.yaml').as_uri()}",
            (surf.folder / "sayso.yaml").as_uri(),
        ):
            assert await uma.do("goto", url=url) == "blocked_address", url
        assert await uma.do("goto", url=f"{site.url}/download") == "download_refused"

        await uma.do("goto", url=f"{site.url}/ordered")
        assert (await uma.do("evaluate", script="document.cookie"))["value"] == '""'
        await uma.do("evaluate", script=EVERY_WAY_OUT.replace("TARGET", f"open.localhost:{site.port}"))
        ways = ("popup", "fetch", "image", "frame", "redirected", "websocket", "worker", "service")
        assert {f"/{way}" for way in ways} <= set(site.seen)
        assert (await uma.do("evaluate", script=EVERY_WAY_OUT.replace("TARGET", closed)))["blocked"] == [
            closed
        ]
        assert (await uma.do("evaluate", script=OVER_UDP.replace("TARGET", closed)))["value"] == "false"
        for listener, receive in ((tcp, tcp.accept), (udp, lambda: udp.recv(1))):
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                receive()


async def test_what_is_clicked_is_what_the_card_named_and_a_crash_resets(surf, uma, model, site):
    ulf, abe, ada = (
        Surfer(surf.client(key_of("ulf")), model),
        *(surf.client(key_of(one)) for one in ("abe", "ada")),
    )
    others = [Surfer(uma.client, model), uma]
    for one in others:
        await one.do("goto", url=f"{site.url}/ordered")
    assert await ulf.do("goto", url=surf.url) == "blocked_address"
    going = await ulf.start("goto", url=site.url)
    await ulf.client.approve(approval := await going.approval(), remember=True)
    assert (approval["resource"], await outcome_of(going)) == (site.url, "limit_reached")
    await uma.client.send("DELETE", f"/threads/{others[0].thread_id}")
    await ulf.do("goto", url=f"{site.url}/?granted")

    refs = await ulf.refs()
    paying = await ulf.start("click", ref=refs['button "Pay"'])
    approval = await paying.approval()
    assert approval["resource"] == site.other_url
    path = f"/threads/{ulf.thread_id}/browser"
    assert (await uma.client.send("GET", f"{path}/screencast")).problem == (404, "not_found")
    assert (await abe.send("GET", f"{path}/screencast")).problem == (403, "not_owner")
    assert title_of(await ada.get(path)) == "Corner shop"
    await abe.approve(approval)
    await paying.finished()
    await eventually(lambda: "/did?pay" in site.seen and "/socket" in site.seen)

    deleting = await ulf.start("click", ref=refs['button "Delete"'])
    approval = await deleting.approval()
    assert approval["preview"]["element"] == 'button "Delete" in listitem "Order 1"'
    await site.push("who.innerText = 'Order 2'; fetch('/changed')")
    await eventually(lambda: "/changed" in site.seen)
    await ulf.client.approve(approval)
    assert await outcome_of(deleting) == "stale_ref"

    chromium_of(surf).kill()
    await ulf.until(lambda state: state["status"] == "closed")
    assert await ulf.do("snapshot") == "session_reset"
    assert "was reset" in (await ulf.do("goto", url=site.url))["notes"][0]

    deleting = await ulf.start("click", ref=(await ulf.refs())['button "Delete"'])
    approval, started = await deleting.approval(), processes_of(surf)
    config = json.loads((file := surf.folder / "sayso.yaml").read_text())
    config["browser"] |= {"idleTimeout": "100ms", "timeout": "500ms"}
    file.write_text(json.dumps(config))
    await surf.kill_and_restart()
    await eventually(lambda: not any(map(is_alive, started)))
    await ulf.client.approve(approval)
    assert await outcome_of(deleting) == "session_reset"
    assert not any("delete" in path for path in site.seen)

    assert await uma.do("goto", url=f"{site.url}/never") == "timeout"
    await eventually(lambda: processes_of(surf) == [])
