"""Measure the console's first load, and a long thread beside a short one. Exits with 1 on a miss."""

import argparse
import asyncio
import sqlite3
import sys
from contextlib import AsyncExitStack, closing
from statistics import median, quantiles

from playwright.async_api import BrowserContext, expect

from benchmarks.scratch import scratch_folder
from tests.support.api import key, key_of
from tests.support.browser import Tab, chromium, signed_in
from tests.support.model import FakeModel, Stream, says, text
from tests.support.server import Server, agent_config, write_config

MAX_SCRIPT_BYTES = 250_000
MAX_OPENING_RATIO = 2
MAX_INPUT_MS = 50
SHORT, LONG = 20, 5000
TOKENS_PER_SECOND = 200
STREAM_SECONDS = 8
REPLY = (
    "Order **A17** is a rain jacket, paid with `visa`.\n\n- It can be refunded\n- It has been returned\n\n"
)

# The frame after the one in which the last row is there is the first in which it has been painted.
TIME_THE_OPENING = """
window.opened = new Promise((resolve) => {
  const look = () => {
    const transcript = document.querySelector("[aria-label=Transcript]");
    const footer = [...document.querySelectorAll("[data-element=RunFooter]")].at(-1);
    const bottomOf = (element) => element.getBoundingClientRect().bottom;
    const isShown = footer && bottomOf(footer) <= bottomOf(transcript);
    requestAnimationFrame(isShown ? () => resolve(performance.now()) : look);
  };
  look();
});
"""
SCRIPT_BYTES = """performance.getEntriesByType("resource")
  .filter(({ name }) => name.endsWith(".js")).reduce((sum, script) => sum + script.encodedBodySize, 0)"""
WATCH_FRAMES_AND_KEYS = """() => {
  window.gaps = [];
  window.delays = [];
  let last;
  const frame = (now) => {
    if (last) gaps.push(now - last);
    last = now;
    requestAnimationFrame(frame);
  };
  requestAnimationFrame(frame);
  addEventListener("keydown", (key) =>
    requestAnimationFrame(() => setTimeout(() => delays.push(performance.now() - key.timeStamp))));
}"""


async def thread_of(server: Server, messages: int) -> tuple[str, str]:
    """Its id, and that of its first reply. One real turn is copied, which is quicker than running them."""
    run = await server.client(key_of("uma")).start("What about order A17?")
    await run.finished()
    with closing(sqlite3.connect(server.database_path, timeout=10)) as database, database:
        turn = database.execute(
            "SELECT at, fact FROM events WHERE thread_id = ? ORDER BY seq", [run.thread_id]
        ).fetchall()
        copies = [(f"run_copy{number}", *event) for number in range(messages // 2 - 1) for event in turn]
        rows = [(run.thread_id, seq, *event) for seq, event in enumerate(copies, len(turn) + 1)]
        database.executemany(
            "INSERT INTO events (thread_id, seq, run_id, at, fact) VALUES (?, ?, ?, ?, ?)", rows
        )
        database.execute("UPDATE threads SET last_seq = ? WHERE id = ?", [rows[-1][1], run.thread_id])
    return run.thread_id, f"{run.id}-1"


async def open_thread(context: BrowserContext, url: str, thread_id: str) -> tuple[float, int]:
    """Milliseconds from navigation until the last message is painted, and the bytes of script loaded."""
    tab = await Tab.open(context, url)
    await tab.page.add_init_script(TIME_THE_OPENING)
    await tab.go(f"/threads/{thread_id}")
    elapsed = await tab.page.evaluate("window.opened")
    await tab.page.wait_for_timeout(300)
    loaded = await tab.page.evaluate(SCRIPT_BYTES)
    await tab.page.close()
    return elapsed, loaded


async def type_while_streaming(tab: Tab, model: FakeModel) -> tuple[list[float], list[float]]:
    """The gaps between frames, and the delays from a key to its paint."""
    words = [f"{word} " for word in REPLY.split(" ")] * STREAM_SECONDS * TOKENS_PER_SECOND
    # Four at a time, because a sleep as short as one token's share would run late.
    pieces = [
        piece
        for number, word in enumerate(words[: STREAM_SECONDS * TOKENS_PER_SECOND])
        for piece in ([text(word)] if number % 4 else [4 / TOKENS_PER_SECOND, text(word)])
    ]
    model.script(Stream([*pieces, *says("\n\nThe end.").pieces]))
    await tab.say("Go on")
    await expect(tab.button("Stop")).to_be_visible()
    await tab.page.evaluate(WATCH_FRAMES_AND_KEYS)
    await tab.page.keyboard.type("x" * 10 * (STREAM_SECONDS - 3), delay=80)
    gaps, delays = await tab.page.evaluate("[gaps, delays]")
    await expect(tab.page.get_by_text("The end.").last).to_be_in_viewport()
    await tab.composer.fill("")
    await tab.page.close()
    return gaps, delays


async def measure(rounds: int) -> bool:
    async with AsyncExitStack() as stack:
        folder, model = stack.enter_context(scratch_folder()), await FakeModel().start()
        stack.push_async_callback(model.stop)
        model.default = says(REPLY)
        write_config(folder, agent_config(model, auth={"keys": [key("uma", "user")]}))
        stack.push_async_callback((server := Server(folder)).stop)
        await server.start()
        (short, _), (long, first_reply) = [await thread_of(server, size) for size in (SHORT, LONG)]
        context = await signed_in(await stack.enter_async_context(chromium()), server.url, key_of("uma"))

        _, script_bytes = await open_thread(context, server.url, short)
        turns = [
            [(await open_thread(context, server.url, one))[0] for one in (short, long)] for _ in range(rounds)
        ]
        short_ms, long_ms = map(median, zip(*turns, strict=True))
        print(f"First load: {script_bytes:,} bytes of compressed JavaScript (at most {MAX_SCRIPT_BYTES:,})")
        print(f"Opening: {short_ms:.0f} ms for {SHORT} messages, {long_ms:.0f} ms for {LONG}", end="")
        print(f", {long_ms / short_ms:.2f} times (at most {MAX_OPENING_RATIO})\n")

        print(f"| Streaming into | Frames a second | Key to paint, ms | 95th, under {MAX_INPUT_MS} |")
        print("|---|---|---|---|")
        slowest = 0.0
        for name, place in (
            (f"{SHORT} messages", short),
            (f"{LONG} messages", long),
            (f"{LONG}, all loaded", f"{long}#{first_reply}"),
        ):
            tab = await (await Tab.open(context, server.url)).go(f"/threads/{place}")
            if "#" in place:
                await expect(tab.page.locator(f"#{first_reply}")).to_be_in_viewport(timeout=120_000)
            gaps, delays = await type_while_streaming(tab, model)
            slowest = max(slowest, slow := quantiles(delays, n=20)[-1])
            print(f"| {name} | {1000 * len(gaps) / sum(gaps):.0f} | {median(delays):.0f} | {slow:.0f} |")
    return (
        0 < script_bytes <= MAX_SCRIPT_BYTES
        and long_ms / short_ms <= MAX_OPENING_RATIO
        and slowest < MAX_INPUT_MS
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.console", description=__doc__)
    parser.add_argument("--rounds", type=int, default=9, help="times that each thread is opened (default 9)")
    if (rounds := parser.parse_args().rounds) < 1:
        parser.error("--rounds must be at least 1")
    return 0 if asyncio.run(measure(rounds)) else 1


if __name__ == "__main__":
    sys.exit(main())
