"""An MCP server written by hand, so that it can do what real ones do and the SDK would not.

It reads a plan, a JSON file, at each start, and logs every message that it receives. The first
argument of a call may tell it what to do. With a port it speaks Streamable HTTP, otherwise stdio.
"""

import json
import os
import signal
import ssl
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PLAN = json.loads(Path(sys.argv[1]).read_text())
LOG = Path(sys.argv[1]).with_suffix(".log")
tools = PLAN["tools"]


def log(line, **facts):
    with LOG.open("a") as file:
        file.write(json.dumps({"raw": line, "pid": os.getpid(), **facts}) + "\n")


def respond(message):
    """The lines that answer a message."""
    if "id" not in message or "method" not in message:
        return
    method, params = message["method"], message.get("params", {})
    head = f'{{"jsonrpc":"2.0","id":{json.dumps(message["id"])},'
    if method == "initialize" and not PLAN.get("modern"):
        server = {
            "capabilities": {"tools": {"listChanged": True}},
            "serverInfo": {"name": "rogue", "version": "1"},
        }
        version = PLAN.get("version", params["protocolVersion"])
        yield head + f'"result":{json.dumps({"protocolVersion": version, **server})}}}'
    elif method == "server/discover" and PLAN.get("modern"):
        capabilities = {"tools": {"listChanged": "listen" in PLAN}}
        about = {"supportedVersions": [PLAN.get("version", "2026-07-28")], "capabilities": capabilities}
        yield head + f'"result":{json.dumps(about | MODERN)}}}'
    elif method == "subscriptions/listen" and PLAN["listen"]:
        yield from (line.replace("ID", json.dumps(message["id"])) for line in PLAN["listen"])
    elif method == "tools/list" and tools is not None:
        start, size = int(params.get("cursor", 0)), PLAN.get("pageSize", 1000)
        more = {"nextCursor": str(start + size)} if start + size < len(tools) or PLAN.get("endless") else {}
        page = {"tools": tools[start : start + size], **more, **(MODERN if PLAN.get("modern") else {})}
        yield head + f'"result":{json.dumps(page)}}}'
    elif method == "tools/call":
        yield from act(head, params["name"], params.get("arguments", {}), params.get("_meta", {}))
    else:
        yield head + '"error":{"code":-32601,"message":"Method not found"}}'


MODERN = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}


def act(head, name, arguments, meta):
    global tools
    if arguments.get("exit"):
        os._exit(1)
    if arguments.get("hang"):
        return
    yield from arguments.get("say", []) * arguments.get("times", 1)
    if arguments.get("noise"):
        sys.stderr.write("".join(f"noise {number:094}\n" for number in range(arguments["noise"])))
    if arguments.get("progress"):
        progress = {
            "progressToken": meta["progressToken"],
            "progress": 1,
            "total": 2,
            "message": arguments["progress"],
        }
        yield json.dumps({"jsonrpc": "2.0", "method": "notifications/progress", "params": progress})
    if "become" in arguments:
        tools = arguments["become"]
        yield '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'
    time.sleep(arguments.get("sleep", 0))
    if "error" in arguments:
        yield head + f'"error":{json.dumps({"code": -32602, "message": arguments["error"]})}}}'
    elif "nest" in arguments:
        yield head + f'"result":{{"structuredContent":{"[" * arguments["nest"]}{"]" * arguments["nest"]}}}}}'
    elif "bulk" in arguments:
        yield head + f'"result":{{"structuredContent":[{"[]," * (arguments["bulk"] // 3)}0]}}}}'
    elif "size" in arguments:
        yield head + f'"result":{{"content":[{{"type":"text","text":"{"x" * arguments["size"]}"}}]}}}}'
    else:
        plain = json.dumps({"content": [{"type": "text", "text": f"{name} ran"}]})
        yield head + f'"result":{arguments.get("result", plain)}}}'


def serve_stdio():
    if PLAN.get("stubborn"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    print(PLAN.get("banner", ""), end="", flush=True)
    for line in sys.stdin.buffer:
        log(line.decode())
        for answer in respond(json.loads(line)):
            sys.stdout.buffer.write(answer.encode() + b"\n")
            sys.stdout.buffer.flush()
    if PLAN.get("stubborn"):
        time.sleep(120)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1" if PLAN.get("keepAlive") else "HTTP/1.0"
    sessions = set()  # noqa: RUF012
    tokens = set()  # noqa: RUF012
    unsent = {}  # noqa: RUF012

    def do_GET(self):
        if PLAN.get("streams"):
            return self.announce()
        if event_id := self.headers.get("Last-Event-ID"):
            return self.resume(event_id)
        if "oauth-authorization-server" not in self.path:
            return self.answer(405)
        issuer = f"http://{self.headers['Host']}"
        metadata = {
            "issuer": issuer,
            "authorization_endpoint": f"{issuer}/authorize",
            "token_endpoint": f"{issuer}/token",
            "response_types_supported": ["code"],
            "grant_types_supported": ["client_credentials"],
        }
        return self.answer(200, json.dumps(metadata))

    def announce(self):
        log('{"method":"GET"}', headers=self.lowered_headers())
        if isinstance(events := PLAN["streams"].pop(0), int):
            return self.answer(events)
        return self.answer(200, events, **{"Content-Type": "text/event-stream"})

    def resume(self, event_id):
        if not self.is_signed_in():
            return self.answer(401, **{"WWW-Authenticate": "Bearer"})
        log('{"method":"resume"}')
        if event_id == "page":
            return self.answer(200, "Welcome", **{"Content-Type": "text/html"})
        events = self.unsent.pop(event_id) if event_id == "e1" else ""
        return self.answer(200, events, **{"Content-Type": "text/event-stream"})

    def is_signed_in(self):
        return not PLAN.get("oauth") or self.headers.get("Authorization", "")[7:] in self.tokens

    def do_DELETE(self):
        if status := PLAN.get("deleteStatus"):
            log('{"method":"DELETE"}', headers=self.lowered_headers())
        self.answer(status or 200)

    def lowered_headers(self):
        return {name.lower(): value for name, value in self.headers.items()}

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/token":
            log("{}", token_request=body, headers=dict(self.headers))
            if "closed" in self.tokens:
                return self.answer(400, '{"error":"invalid_client"}')
            self.tokens.add(token := uuid.uuid4().hex)
            lifetime = PLAN.get("tokenSeconds", 3600)
            return self.answer(
                200, json.dumps({"access_token": token, "token_type": "Bearer", "expires_in": lifetime})
            )
        if self.path == "/moved":
            return self.answer(307, Location="/mcp")
        # Some servers show their tools to anyone.
        is_public = PLAN.get("oauth") == "for calls" and '"tools/call"' not in body
        if not (is_public or self.is_signed_in()):
            return self.answer(401, **{"WWW-Authenticate": "Bearer"})
        message, session = json.loads(body), self.headers.get("Mcp-Session-Id")
        arguments = message.get("params", {}).get("arguments", {})
        if arguments.get("unwelcome"):
            self.sessions.discard(session)
        if session and session not in self.sessions:
            refusal = {
                "jsonrpc": "2.0",
                "id": None,
                "error": {"code": -32000, "message": "No valid session ID"},
            }
            return self.answer(PLAN.get("lostStatus", 404), json.dumps(refusal))
        log(body, headers=self.lowered_headers(), port=self.client_address[1], path=self.path)
        if "status" in arguments:
            error = {"code": -32000, "message": "Paid, but the checkout session is stuck"}
            return self.answer(
                arguments["status"], json.dumps({"jsonrpc": "2.0", "id": message["id"], "error": error})
            )
        if arguments.get("ping_and_forget"):
            return self.ping_and_forget()
        if arguments.get("forget"):
            self.sessions.clear()
            self.tokens.clear()
        if arguments.get("revoke"):
            self.tokens.clear()
            self.tokens.add(arguments["revoke"])
        if arguments.get("hang"):
            threading.Event().wait(30)
        extra = {**PLAN.get("headers", {}).get(message.get("method"), {}), **arguments.get("headers", {})}
        if message.get("method") == "initialize" and not PLAN.get("modern"):
            self.sessions.add(extra.setdefault("Mcp-Session-Id", uuid.uuid4().hex))
        lines = list(respond(message))
        if not lines:
            return self.answer(202)
        if PLAN.get("json"):
            return self.answer(200, lines[-1], **extra)
        events = "".join(f"event: message\r\ndata: {line}\r\n\r\n" for line in lines)
        events = arguments.get("first", "") + events
        if event_id := arguments.get("break_off"):
            self.unsent[event_id], events = events, f"id: {event_id}\nretry: 0\ndata:\n\n"
        if arguments.get("unfinished"):
            extra["Content-Length"] = len(events) + 1
        return self.answer(200, events, **extra, **{"Content-Type": "text/event-stream"})

    def ping_and_forget(self):
        self.sessions.clear()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(b'data: {"jsonrpc":"2.0","id":"p","method":"ping"}\n\n')
        time.sleep(0.5)

    def answer(self, status, body="", **headers):
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(body.encode()),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


if sys.argv[2:]:
    listener = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Handler)
    if PLAN.get("certificate"):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(PLAN["certificate"])
        listener.socket = tls.wrap_socket(listener.socket, server_side=True)
    listener.serve_forever()
else:
    serve_stdio()
