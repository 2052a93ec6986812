"""`sayso chat` against a real server."""

from tests.support.model import call, calls, fails, says
from tests.support.server import run_sayso


async def chat(sayso, *lines):
    finished = await run_sayso("chat", "--url", sayso.url, stdin="".join(f"{line}\n" for line in lines))
    assert (finished.code, finished.stderr) == (0, "")
    return finished.stdout


async def test_a_person_approves_one_call_and_denies_another_in_one_conversation(sayso, model, shop):
    model.script(
        calls(call("lookup", order=1), preface="Looking."), calls(call("refund", order=1)), says("Paid back.")
    )
    model.script(calls(call("refund", order=2)), says("Left it."), says("Bye."))

    screen = await chat(sayso, "Refund 1", "y", "Refund 2", "n", "wrong customer", "Thanks")

    assert shop.refunds == [1]
    assert "Approval needed: refund\n    order: 1\n" in screen and "Paid back." in screen
    assert model.requests[-2]["messages"][-1]["content"] == "wrong customer"
    assert model.last_results[:2] == ["Order 1 is paid.", "Refunded 100 cents on order 1."]
    assert [message["content"] for message in model.last_messages[-2:]] == ["Left it.", "Thanks"]


async def test_anything_but_yes_and_leaving_both_mean_no(sayso, model, shop):
    model.script(calls(call("refund", order=1)), says("Ok"), calls(call("refund", order=2)))

    await chat(sayso, "Refund 1", "", "", "Refund 2")

    assert shop.refunds == []


async def test_text_cannot_steer_the_terminal_and_hidden_characters_are_shown(sayso, model):
    model.script(calls(call("refund", order=1, note="a\u202eb\u200b\x1b[2K"), preface="[red]\x1b[2J\rHi"))

    screen = await chat(sayso, "Go")

    assert not set(screen) & set("\x1b\r\u202e\u200b")
    assert "[red]\\u001b[2J" in screen and 'note: "a\\u202eb\\u200b\\u001b[2K"' in screen


async def test_the_conversation_goes_on_after_an_error(sayso, model):
    model.script(fails(401, "Bad key."), says("Better."))

    screen = await chat(sayso, "One", "Two")

    assert "Bad key." in screen and "Better." in screen
    assert [message["content"] for message in model.last_messages[1:]] == ["Two"]
