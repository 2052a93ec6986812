"""Bringing one channel's messages up to date. Each is drawn from the record at the moment it is sent."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Any

from sayso.engine.chores.waiting import commit_eventually, keep_looking
from sayso.engine.run import Agent
from sayso.engine.slack.bot import Bot, SlackError
from sayso.engine.slack.card import card_of
from sayso.engine.slack.channels import Channel
from sayso.ids import now_ms
from sayso.store import slack
from sayso.store.approvals import approvals
from sayso.store.store import Transaction
from sayso.telemetry.logs import log

_RETRY_SECONDS = (1, 2, 5, 15, 60, 300)
_PAUSE_SECONDS = (0, 1, 2, 5, 15)
# Another process, such as `sayso mcp`, can queue a message, and cannot wake this one.
_POLL_SECONDS = 0.5
_TOOL_WAIT_SECONDS = 30
_BEYOND_UPDATING = ("message_not_found", "cant_update_message", "edit_window_closed")
_MAX_WAITING_WHISPERS = 100
_WHISPER_TRIES = 3


class Courier:
    def __init__(self, channel: Channel, bot: Bot, base_url: str | None) -> None:
        self.channel = channel
        self.bot = bot
        self.base_url = base_url
        self.news = asyncio.Event()
        self._failures_in_a_row = 0
        self._whispers: asyncio.Queue[tuple[str, str, str]] = asyncio.Queue(_MAX_WAITING_WHISPERS)

    def whisper(self, channel_id: str, member_id: str, text: str) -> None:
        """To one person, if Slack takes it soon. It is not stored, since later it would only puzzle them."""
        with suppress(asyncio.QueueFull):
            self._whispers.put_nowait((channel_id, member_id, text))

    async def send_whispers(self) -> None:
        while True:
            whisper = await self._whispers.get()
            for _ in range(_WHISPER_TRIES):
                try:
                    await self.bot.whisper(*whisper)
                except Exception as error:
                    log.warning("Slack did not take a private reply", cause=_cause_of(error))
                    if isinstance(error, SlackError) and error.retry_after:
                        await asyncio.sleep(error.retry_after)
                        continue
                break

    async def send_messages(self, agent: Agent) -> None:
        """One at a time, so that an older state never overtakes a newer."""
        next_due = partial(slack.next_due, target=self.channel.target)

        async def send_due() -> float:
            while message := await agent.store.read(partial(next_due, now=now_ms())):
                await self._try(agent, message)
            return _POLL_SECONDS

        await keep_looking(send_due, self.news, "Slack messages could not be sent")

    async def _try(self, agent: Agent, message: slack.Message) -> None:
        pause = 0
        try:
            changes = await self._send(agent, message)
            self._failures_in_a_row = 0
        except Exception as error:
            asked = error.retry_after if isinstance(error, SlackError) else 0
            wait = asked or _step(_RETRY_SECONDS, message.attempts)
            pause = asked or _step(_PAUSE_SECONDS, self._failures_in_a_row)
            self._failures_in_a_row += 1
            about = {"key": self.channel.place, "approvalId": message.approval_id, "waitMs": wait * 1000}
            log.warning("Slack message failed and is retried", cause=_cause_of(error), **about)
            # Slack may have taken it all the same, so what it shows is now unknown.
            changes = {
                "attempts": message.attempts + 1,
                "due_at": now_ms() + wait * 1000,
                "shown_digest": None,
            }
        # Until this is stored the message is still due, and would be posted over and over.
        await commit_eventually(agent.store, partial(_settle, message, changes))
        await asyncio.sleep(pause)

    async def _send(self, agent: Agent, message: slack.Message) -> dict[str, Any]:
        """What to store about the message."""
        done: dict[str, Any] = {"attempts": 0, "due_at": None}
        approval = await agent.store.read(partial(approvals.find, row_id=message.approval_id))
        if approval is None or not (message.ts or self.channel.is_for(approval)):
            return done
        card = await card_of(agent, self.channel, approval, self.base_url)
        done |= {"shown_status": approval.status, "shown_digest": card.digest}
        if card.lacks_tool and approval.status == "pending":
            done["due_at"] = now_ms() + _TOOL_WAIT_SECONDS * 1000
        if message.channel is None or message.ts is None:
            done["channel"], done["ts"] = await self.bot.post(self.channel.settings.channel, card)
        elif card.digest != message.shown_digest:
            try:
                await self.bot.update(message.channel, message.ts, card)
            except SlackError as error:
                if str(error) not in _BEYOND_UPDATING:
                    raise
                log.warning("Slack message cannot be updated", approvalId=approval.id, cause=str(error))
        return done


def _settle(sent: slack.Message, changes: dict[str, Any], transaction: Transaction) -> None:
    if current := slack.messages.find(transaction.connection, sent.id):
        still_due = {} if current.revision == sent.revision else {"due_at": current.due_at}
        slack.messages.set(transaction.connection, sent.id, **(changes | still_due))


def _step(steps: tuple[int, ...], number: int) -> int:
    return steps[min(number, len(steps) - 1)]


def _cause_of(error: Exception) -> str:
    return str(error) if isinstance(error, SlackError) else type(error).__name__
