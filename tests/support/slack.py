"""A stand-in for Slack's Web API and for its interactive requests, as strict as Slack documents them."""

import hashlib
import hmac
import itertools
import json
import time
from urllib.parse import urlencode

from aiohttp import web

from tests.support.loopback import LoopbackService
from tests.support.waiting import eventually

BOT_TOKEN, SIGNING_SECRET, CHANNEL = "xoxb-test-token", "test-signing-secret", "C024BE91L"
_TEXT_LIMITS = {"section": 3000, "header": 150}
_numbers = itertools.count(1)


class Slack(LoopbackService):
    cancels_handlers = False

    def __init__(self):
        self.reset()

    def reset(self):
        self.messages, self.whispers, self.faults = {}, [], []
        self.is_down = False

    def config(self, **changes):
        app = {"botToken": BOT_TOKEN, "signingSecret": SIGNING_SECRET, "apiUrl": f"{self.url}/api/"}
        return {**app, "channel": CHANNEL, **changes}

    def routes(self):
        return [web.route("*", "/api/{method}", self._answer)]

    async def showing(self, approval, words=""):
        def find():
            texts = ((one, json.dumps(one["blocks"], ensure_ascii=False)) for one in self.messages.values())
            return next((one for one, text in texts if approval["id"] in text and words in text), None)

        return await eventually(find)

    async def _answer(self, request):
        if self.is_down:
            return web.Response(status=503, text="Service Unavailable")
        if request.headers.get("Authorization") != f"Bearer {BOT_TOKEN}":
            return web.json_response({"ok": False, "error": "invalid_auth"})
        if (method := request.match_info["method"]) == "auth.test":
            return web.json_response({"ok": True}, headers={"x-oauth-scopes": "chat:write"})
        message = await request.json()
        if fault := _fault_in(message) or (method == "chat.update" and message["ts"] not in self.messages):
            self.faults.append(fault)
            return web.json_response({"ok": False, "error": "invalid_blocks"})
        if method == "chat.postEphemeral":
            self.whispers.append(message)
            return web.json_response({"ok": True})
        ts = message.setdefault("ts", f"1700000000.{next(_numbers):06}")
        self.messages[ts] = message
        return web.json_response({"ok": True, "channel": CHANNEL, "ts": ts})


def _fault_in(message):
    if len(message["blocks"]) > 50:
        return "too many blocks"
    for block in message["blocks"]:
        if (limit := _TEXT_LIMITS.get(block["type"])) and not 0 < len(block["text"]["text"]) <= limit:
            return f"the text of a {block['type']} is empty or too long"
    return None


def buttons_of(message):
    actions = (block for block in message["blocks"] if block["type"] == "actions")
    return {button["text"]["text"]: button for block in actions for button in block["elements"]}


def texts_in(value):
    """Every text object of a message."""
    if isinstance(value, dict) and isinstance(value.get("text"), str) and "type" in value:
        return [value]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [text for one in inner for text in texts_in(one)]


def click(message, label, member, secret=SIGNING_SECRET, age=0):
    """The request that Slack would send, for `Server.request`."""
    button = buttons_of(message)[label]
    action = {"type": "button", "action_id": button["action_id"], "value": button["value"]}
    payload = {
        "type": "block_actions",
        "user": {"id": member},
        "container": {"type": "message", "channel_id": CHANNEL, "message_ts": message["ts"]},
        "actions": [{**action, "action_ts": str(next(_numbers))}],
    }
    body, timestamp = urlencode({"payload": json.dumps(payload)}), str(int(time.time() - age))
    signature = hmac.new(secret.encode(), f"v0:{timestamp}:{body}".encode(), hashlib.sha256).hexdigest()
    headers = {"X-Slack-Request-Timestamp": timestamp, "X-Slack-Signature": f"v0={signature}"}
    return {"data": body, "headers": {**headers, "Content-Type": "application/x-www-form-urlencoded"}}
