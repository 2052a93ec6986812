"""`sayso chat`: a conversation in the terminal, on a durable thread."""

import sys
from contextlib import suppress
from pathlib import Path

from sayso.cli.chat.conversation import Conversation
from sayso.cli.chat.screen import Screen
from sayso.cli.client import connect
from sayso.client.paths import path_of


def chat_command(url: str | None, config: Path | None, thread_id: str | None) -> None:
    if thread_id is not None:
        # An empty one, as from an unset variable, would begin a new conversation.
        path_of(thread_id)
    client, screen = connect(url, config), Screen()
    user = client.get("/me")["user"]
    if sys.stdin.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401  Importing it gives input() line editing.
    conversation = Conversation(client, screen, user)
    screen.note(f"Talking to {client.target.url} as {user}. Ctrl-C stops a run, and Ctrl-D leaves.")
    try:
        with suppress(EOFError, KeyboardInterrupt):
            if thread_id:
                conversation.carry_on(thread_id)
            while True:
                conversation.keep_up()
                text = screen.ask_message()
                if text.split()[:1] == ["/mode"]:
                    conversation.modes.choose(text.removeprefix("/mode").strip(), conversation.thread_id)
                elif text:
                    conversation.say(text)
    finally:
        screen.end_line()
        if conversation.thread_id:
            screen.note(f"To carry on, run the same command with --thread {conversation.thread_id}")
