"""The ways in which a notification can be delivered."""

import asyncio
from datetime import UTC, datetime
from typing import Any, Protocol

import aiohttp

from sayso import jsontext
from sayso.config.settings import NotificationSettings
from sayso.config.webhook_keys import webhook_key
from sayso.errors import ConfigError, missing_extra
from sayso.outbound import USER_AGENT
from sayso.store.outbox import Letter

_TIMEOUT = aiohttp.ClientTimeout(total=15)
_MAX_QUOTED_CHARS = 200
# Chat services turn these into mentions, links and markup, so a model's text gets look-alikes.
_DEFUSED = str.maketrans({"<": "‹", ">": "›", "@": "＠", "[": "［", "]": "］", "`": "ˋ", ":": "꞉"})


class UndeliveredError(Exception):
    """The message gives the cause, and never the address."""


class Channel(Protocol):
    async def deliver(self, letter: Letter) -> None: ...


def open_channel(settings: NotificationSettings, place: str) -> Channel:
    """Imports libraries, so keep it off the event loop."""
    if settings.webhook:
        return _Webhook(settings.webhook, settings.secret or "", place)
    return _Apprise(settings.apprise or "", place)


class _Webhook:
    def __init__(self, url: str, secret: str, place: str) -> None:
        from standardwebhooks import Webhook

        self._url = url
        try:
            self._signer = Webhook(webhook_key(secret))
        except ValueError as error:
            raise ConfigError(f"{place}.secret {error}.") from None

    async def deliver(self, letter: Letter) -> None:
        body, now = jsontext.encode(letter.payload), datetime.now(UTC)
        headers = {
            "Content-Type": "application/json",
            "User-Agent": USER_AGENT,
            "webhook-id": letter.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(letter.id, now, body),
        }
        try:
            async with (
                aiohttp.ClientSession(timeout=_TIMEOUT, trust_env=True) as session,
                session.post(self._url, data=body, headers=headers, allow_redirects=False) as response,
            ):
                status = response.status
        except (aiohttp.ClientError, OSError) as error:
            raise UndeliveredError(type(error).__name__) from None
        if not 200 <= status < 300:
            raise UndeliveredError(f"HTTP {status}")


class _Apprise:
    def __init__(self, url: str, place: str) -> None:
        try:
            import apprise
        except ImportError:
            raise missing_extra("apprise", f"{place}.apprise") from None
        self._text_format = apprise.NotifyFormat.TEXT
        self._services = apprise.Apprise()
        if not self._services.add(url):
            raise ConfigError(
                f"{place}.apprise is not a URL that Apprise knows, such as slack://… or mailto://…."
            )

    async def deliver(self, letter: Letter) -> None:
        title, body = _wording(letter.payload["type"], letter.payload["data"])
        if link := letter.payload.get("url"):
            body += f"\n{link}"
        if not await asyncio.to_thread(self._services.notify, body, title, body_format=self._text_format):
            raise UndeliveredError("the service did not take it")


def _wording(event: str, data: dict[str, Any]) -> tuple[str, str]:
    """Arguments stay out: a chat channel has more readers than the approval has."""
    if event == "run_failed":
        return "A run failed", f"{data['id']} of {_quoted(data['user'])} failed with {data['error']['code']}."
    tool, user = _quoted(data["tool"]), _quoted(data["requestedBy"])
    if event == "outcome_unknown":
        return (
            f"Did {tool} happen?",
            f"A call for {user} was sent and got no reply. Check, and then: sayso calls resolve {data['id']}",
        )
    target = f" on {_quoted(data['resource'])}" if data["resource"] else ""
    return (
        f"Approval needed: {tool}",
        f"The agent of {user} asks to run {tool}{target}. It expires at {data['expiresAt']}.",
    )


def _quoted(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text[:_MAX_QUOTED_CHARS]).translate(
        _DEFUSED
    )
