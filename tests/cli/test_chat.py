"""`sayso chat` against a real server."""

import asyncio
import re
import shlex
import signal
from contextlib import suppress
from functools import partial

import pytest

from tests.support.api import key, key_of
from tests.support.model import DONE, DROP, HANG, Stream, call, calls, fails, finish, says, text
from tests.support.server import SAYSO, clean_environment, gated, run_sayso
from tests.support.waiting import eventually


async def chat(sayso, *lines, options=()):
    typed = "".join(f"{line}\n" for line in lines)
    finished = await run_sayso("chat", *options, stdin=typed, cwd=sayso.folder)
    assert (finished.code, finished.stderr) == (0, "")
    return finished.stdout


class OpenChat:
    """A chat that goes on while the test does other things."""

    def __init__(self, process, output):
        self.process, self._output = process, output

    @property
    def screen(self):
        return self._output.read_text()

    def type(self, line):
        self.process.stdin.write(f"{line}\n".encode())

    async def shows(self, wanted):
        with suppress(TimeoutError):
            await eventually(lambda: wanted in self.screen or self.process.returncode is not None)
        assert wanted in self.screen

    async def leave(self):
        self.process.stdin.close()
        assert await asyncio.wait_for(self.process.wait(), 30) == 0, self.screen
        return self.screen


@pytest.fixture
async def open_chat(tmp_path):
    processes = []

    async def start(*arguments, cwd=None, **env):
        output = tmp_path / f"screen-{len(processes)}"
        with output.open("w") as file:
            streams = {"stdin": asyncio.subprocess.PIPE, "stdout": file, "stderr": file}
            environment = clean_environment(PYTHONUNBUFFERED=1, **env)
            # A shell starts a background job with Ctrl-C ignored, and the chat would inherit that.
            as_on_a_terminal = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
            processes.append(
                await asyncio.create_subprocess_exec(
                    *SAYSO,
                    "chat",
                    *arguments,
                    cwd=cwd,
                    env=environment,
                    preexec_fn=as_on_a_terminal,
                    **streams,
                )
            )
        return OpenChat(processes[-1], output)

    yield start
    for process in processes:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


@pytest.fixture(scope="module")
async def team(start_shared, shared_shop):
    """Its data folder is not the usual one, and its tests may restart it."""
    rules = [
        {"tool": "refund", "when": "args.cents > 500", "action": "ask", "quorum": 2, "selfApproval": True},
        {"tool": "void", "action": "ask", "approvers": ["user:bo"]},
    ]
    return await start_shared(
        env={"SAYSO_DATA_DIR": "my data"},
        mcpTools=[shared_shop.config()],
        safety={**gated("refund", rules=rules), "onUnknown": "pause"},
        auth={"keys": [key("ana", "user"), key("bo", "approver")]},
        agent={"starters": ["Hello"]},
    )


async def pending(client):
    return (await client.items("/approvals?status=pending"))[0]


def thread_of(screen):
    return re.search(r"--thread (\S+)\n$", screen)[1]


async def test_a_person_approves_one_call_and_denies_another_in_one_conversation(sayso, model, shop):
    model.script(
        calls(call("lookup", order=1), preface="Looking."), calls(call("refund", order=1)), says("Paid back.")
    )
    model.script(calls(call("refund", order=2)), says("Left it."), says("Bye."))

    screen = await chat(sayso, "Refund 1", "y", "Refund 2", "n", "wrong customer", "Thanks")

    assert shop.refunds == [1]
    assert "Approval needed: refund\n    order: 1\n" in screen and screen.count("Paid back.") == 1
    assert model.requests[-2]["messages"][-1]["content"] == "wrong customer"
    assert model.last_results[:2] == ["Order 1 is paid.", "Refunded 100 cents on order 1."]
    assert [message["content"] for message in model.last_messages[-2:]] == ["Left it.", "Thanks"]


async def test_only_yes_approves_and_a_thread_that_was_left_waiting_can_be_carried_on(sayso, model, shop):
    model.script(calls(call("refund", order=1)), says("Not paid."))
    model.script(calls(call("refund", order=2), call("refund", order=3)), says("Paid one."))
    thread = thread_of(await chat(sayso, "Refund 1", "", "", "Refund more"))
    assert shop.refunds == []

    screen = await chat(sayso, "n", "", "yes", options=["--thread", thread])

    assert shop.refunds == [3]
    assert re.findall(r"Approval needed: refund\n    order: (\d)", screen) == ["2", "3"]
    in_order = ["you> Refund 1", "Not paid.", "you> Refund more", "Paid one."]
    assert re.findall("|".join(in_order), screen) == in_order and thread_of(screen) == thread


async def test_text_cannot_steer_the_terminal_and_hidden_characters_are_shown(sayso, model):
    model.script(calls(call("refund", order=1, note="a\u202eb\u200b\x1b[2K"), preface="[red]\x1b[2J\rHi"))

    screen = await chat(sayso, "Go")

    assert not set(screen) & set("\x1b\r\u202e\u200b")
    assert "[red]\\u001b[2J" in screen and 'note: "a\\u202eb\\u200b\\u001b[2K"' in screen


async def test_the_conversation_goes_on_after_an_error_and_a_dropped_reply_is_marked(sayso, model):
    model.script(fails(401, "Bad key."), Stream([text("Be"), 0.3, DROP]), says("Better."))

    screen = await chat(sayso, "One", "Two")

    assert "Bad key." in screen
    assert re.search(r"\nBe\n.*The reply above was dropped.*\nBetter\.\n", screen, re.DOTALL)
    assert [message["content"] for message in model.last_messages[1:]] == ["Two"]


async def test_ctrl_c_cancels_the_run_and_not_the_chat(sayso, model, shop, open_chat):
    model.script(Stream([text("Once upon"), HANG]), calls(call("refund", order=1)))
    person = await open_chat(cwd=sayso.folder)

    for message, cue in (("Tell a story", "Once upon"), ("Refund 1", "Run it?")):
        person.type(message)
        await person.shows(cue)
        person.process.send_signal(signal.SIGINT)
        await eventually(lambda cue=cue: "Cancelled." in person.screen.partition(cue)[2])
    screen = await person.leave()

    runs = await sayso.admin.items(f"/runs?threadId={thread_of(screen)}")
    assert [run["status"] for run in runs] == ["cancelled", "cancelled"]
    assert screen.count("Once upon") == 1 and shop.refunds == []


async def test_it_follows_the_queues_order_and_never_waits_for_one_that_is_held(sayso, model, open_chat):
    model.script(calls(call("refund", order=1)), says("New."))
    run = await sayso.admin.start("First")
    await run.approval()
    second, third = [await run.follow_up(words) for words in ("Second", "Third")]
    queue = f"/threads/{run.thread_id}/queue"
    person = await open_chat("--thread", run.thread_id, cwd=sayso.folder)
    await person.shows("Run it?")

    person.process.send_signal(signal.SIGINT)
    await person.shows("queue is held")
    person.type("New")
    assert (await person.leave()).count("queue is held") == 1 and "New." in person.screen
    assert (await chat(sayso, options=["--thread", run.thread_id])).count("queue is held") == 1

    model.reset()
    model.script(calls(call("refund", order=3)), says("Left it."), says("Did the second."))
    await sayso.admin.send("PATCH", queue, {"order": [third.id, second.id], "held": False})
    await third.approval()
    screen = await chat(sayso, "n", "", options=["--thread", run.thread_id])

    assert re.search(r"you> Third.*Left it\..*you> Second.*Did the second\.", screen, re.DOTALL)


async def test_a_yes_to_arguments_that_were_edited_meanwhile_is_asked_again(team, model, shop, open_chat):
    model.script(calls(call("refund", order=1, cents=600)), says("Left it."))
    person = await open_chat("--url", team.url, SAYSO_KEY=key_of("ana"))
    bo = team.client(key_of("bo"))
    person.type("Refund 1")
    await person.shows("Run it?")

    await bo.approve(await pending(bo), args={"order": 1, "cents": 9000})
    person.type("y")
    await person.shows("cents: 9000")
    person.type("n\nToo much")

    assert "Your answer did not count" in await person.leave()
    assert shop.refunds == [] and model.last_results == ["Too much"]


async def test_it_waits_while_the_quorum_is_short_or_another_must_decide(team, model, shop, open_chat):
    model.script(calls(call("refund", order=1, cents=600)), calls(call("void", order=2)), says("Both done."))
    person = await open_chat("--url", team.url, SAYSO_KEY=key_of("ana"))
    bo = team.client(key_of("bo"))

    person.type("Go\ny")
    await person.shows("Waiting for somebody else: refund has 1 of 2 (ana)")
    assert shop.ledger == []
    await bo.approve(await pending(bo))
    await person.shows("Waiting for somebody else: void has 0 of 1 from user:bo")
    await bo.approve(await pending(bo))
    screen = await person.leave()

    assert (shop.refunds, shop.orders("void")) == ([1], [2])
    assert (screen.count("Run it?"), screen.count("bo approved it."), screen.count("Both done.")) == (1, 2, 1)


async def test_after_a_lost_connection_the_text_goes_on_where_it_stopped(sayso, model, open_chat):
    go_on, links = asyncio.Event(), []
    model.script(Stream([text("One "), text("two "), go_on, text("three"), finish("stop"), DONE]))

    async def carry(reader, writer):
        with suppress(ConnectionError):
            while data := await reader.read(65536):
                links.append((writer, data))
                writer.write(data)
        writer.close()

    async def relay(reader, writer):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", sayso.port)
        await asyncio.gather(carry(reader, to_server), carry(from_server, writer))

    async with await asyncio.start_server(relay, "127.0.0.1") as proxy:
        url = f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
        person = await open_chat("--url", url, cwd=sayso.folder)
        person.type("Count")
        await person.shows("One two ")
        cut = len(links)
        links[-1][0].close()
        await eventually(lambda: any(b'"two "' in data for _, data in links[cut:]))
        go_on.set()
        screen = await person.leave()

    assert "One two \n  The server does not answer. Trying again…\nthree\n" in screen
    assert any(b"Last-Event-ID: 2\r\n" in data for _, data in links[cut:])


async def test_the_printed_lines_work_in_another_folder_and_hold_no_key(team, model, tmp_path):
    model.script(says("By chat."), says("By curl."))
    await eventually(lambda: "curl " in team.stdout)
    key_line, chat_line, curl_line = (line for line in team.stdout.splitlines() if line.startswith("  "))

    told = await run_sayso(program=shlex.split(key_line), cwd=tmp_path)
    chatted = await run_sayso(program=shlex.split(chat_line), stdin="Hi\n", cwd=tmp_path)
    curled = await run_sayso("-c", curl_line, program=["sh"], cwd=tmp_path)

    assert "By chat." in chatted.stdout and "By curl." in curled.stdout
    assert told.stdout.strip() == (team.folder / "my data" / "admin.key").read_text().strip()
    assert told.stdout.strip() not in team.stdout and "#token=" not in team.stdout


async def test_it_outlasts_a_crash_of_the_server_in_mid_reply(team, model, shop, open_chat):
    model.script(
        calls(call("refund", order=1, cents=5)), Stream([text("It is pa"), HANG]), says("It is done.")
    )
    person = await open_chat(cwd=team.folder, SAYSO_DATA_DIR="my data")
    person.type("Refund 1\ny")
    await person.shows("It is pa")

    await team.kill_and_restart()
    screen = await person.leave()

    assert "The reply above was dropped, and starts again.\nIt is done.\n" in screen
    assert shop.refunds == [1] and screen.count("✓ Refunded") == 1


async def test_it_waits_until_a_call_that_got_no_reply_is_resolved(team, model, shop, open_chat):
    model.script(calls(call("refund", order=8, cents=5, crash=True)), says("It went through."))
    person = await open_chat("--url", team.url, SAYSO_KEY=key_of("ana"))
    person.type("Refund 8\ny")
    await person.shows("happened|did_not_happen")

    call_id = re.search(r"sayso calls resolve (\S+)", person.screen)[1]
    await team.client(key_of("bo")).post(f"/calls/{call_id}/resolve", outcome="happened")

    assert "It went through." in await person.leave() and shop.refunds == [8]
