"""The hosted providers' wire formats: how each one writes a reply, and which requests it refuses."""

import base64
import json
import re
import struct
import zlib
from dataclasses import dataclass

LEGAL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


@dataclass
class Words:
    pieces: tuple


@dataclass
class Thought:
    text: str
    signature: str | None = None


@dataclass
class Redacted:
    data: str


@dataclass
class Call:
    name: str
    arguments: str
    id: str = "c1"
    signature: str | None = None

    @property
    def halves(self):
        return self.arguments[: len(self.arguments) // 2], self.arguments[len(self.arguments) // 2 :]


def words(*pieces):
    return Words(pieces)


def event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


def aws_event(kind, payload, message_type="event"):
    named = {
        ":message-type": message_type,
        f":{message_type}-type": kind,
        ":content-type": "application/json",
    }
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in named.items()
    )
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + body
    return message + struct.pack(">I", zlib.crc32(message))


def has_calls(blocks):
    return any(isinstance(block, Call) for block in blocks)


def pairing_fault(calls, results):
    if len(set(calls)) < len(calls) or not all(map(LEGAL_NAME.fullmatch, calls)):
        return f"the call ids {calls} are illegal or repeated"
    return None if calls == results else f"the calls {calls} have the results {results}"


class Wire:
    """Every reply reports 9,512 tokens in, most of them cached, and 30 out, 20 of them for reasoning."""

    content_type = "text/event-stream"

    def error(self, status, message):
        return {"error": {"type": "some_error", "message": message, "echo": "rest-of-body"}}, {}


class AnthropicWire(Wire):
    def body(self, blocks):
        usage = {"input_tokens": 12, "cache_read_input_tokens": 9000, "cache_creation_input_tokens": 500}
        yield event("message_start", message=self._message([], None, {**usage, "output_tokens": 1}))
        for index, block in enumerate(blocks):
            start, deltas = self._block(block)
            yield event("content_block_start", index=index, content_block=start)
            yield from (event("content_block_delta", index=index, delta=delta) for delta in deltas)
            yield event("content_block_stop", index=index)

    def ending(self, blocks, at_limit):
        reason = "max_tokens" if at_limit else "tool_use" if has_calls(blocks) else "end_turn"
        yield event("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": 30})
        yield event("message_stop")

    def whole(self, text):
        content = [{"type": "text", "text": text}] if text else []
        return self._message(content, "max_tokens", {"input_tokens": 1, "output_tokens": 16})

    def stream_error(self, message):
        return event("error", error={"type": "overloaded_error", "message": message})

    def fault_in(self, body):
        blocks = [block for message in body["messages"] for block in message["content"]]
        if any(block["type"] == "text" and not block["text"].strip() for block in blocks):
            return "a text block is blank"
        if any(block["type"] == "thinking" and not block.get("signature") for block in blocks):
            return "a thinking block has no signature"
        if body.get("thinking", {}).get("budget_tokens", 0) >= body["max_tokens"]:
            return "max_tokens must be greater than the thinking budget"
        if "thinking" in body and body.get("temperature", 1) != 1:
            return "thinking rules out a temperature"
        if "tool_choice" in body and not body.get("tools"):
            return "tool_choice needs tools"
        if json.dumps(body).count('"cache_control"') > 4:
            return "more than four cache markers"
        calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
        return pairing_fault(calls, [one["tool_use_id"] for one in blocks if one["type"] == "tool_result"])

    def _message(self, content, reason, usage):
        fixed = {"id": "msg_1", "type": "message", "role": "assistant", "model": "claude"}
        return {**fixed, "content": content, "stop_reason": reason, "usage": usage}

    def _block(self, block):
        match block:
            case Words(pieces):
                return {"type": "text", "text": ""}, [{"type": "text_delta", "text": one} for one in pieces]
            case Thought(text, signature):
                deltas = [{"type": "thinking_delta", "thinking": text}] if text else []
                deltas += [{"type": "signature_delta", "signature": signature}] if signature else []
                return {"type": "thinking", "thinking": "", "signature": ""}, deltas
            case Redacted(data):
                return {"type": "redacted_thinking", "data": data}, []
        start = {"type": "tool_use", "id": block.id, "name": block.name, "input": {}}
        return start, [{"type": "input_json_delta", "partial_json": half} for half in block.halves]


class ResponsesWire(Wire):
    def body(self, blocks):
        yield event("response.created", response=self._response("in_progress"))
        for index, block in enumerate(blocks):
            opened, closed, kind, pieces = self._item(index, block)
            place = {"item_id": opened["id"], "output_index": index, "content_index": 0, "summary_index": 0}
            yield event("response.output_item.added", output_index=index, item=opened)
            yield from (event(f"response.{kind}.delta", **place, delta=piece) for piece in pieces)
            yield event("response.output_item.done", output_index=index, item=opened | closed)

    def ending(self, blocks, at_limit):
        status = "incomplete" if at_limit else "completed"
        yield event(f"response.{status}", response=self._response(status))

    def whole(self, text):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        message = {"type": "message", "id": "msg_0", "role": "assistant", "content": content}
        return self._response("incomplete") | {"output": [message] if text else []}

    def stream_error(self, message):
        return event("error", code="server_error", message=message)

    def fault_in(self, body):
        items = body["input"]
        if body.get("store") is not False:
            return "this organisation may not store responses"
        if any(item.get("type") == "reasoning" and not item.get("encrypted_content") for item in items):
            return "a reasoning item is not stored"
        calls, results = (
            [item["call_id"] for item in items if item.get("type") == kind]
            for kind in ("function_call", "function_call_output")
        )
        return pairing_fault(calls, results)

    def _response(self, status):
        usage = {
            "input_tokens": 9512,
            "input_tokens_details": {"cached_tokens": 9000},
            "output_tokens": 30,
            "output_tokens_details": {"reasoning_tokens": 20},
            "total_tokens": 9542,
        }
        return {
            "id": "resp_1",
            "object": "response",
            "created_at": 1,
            "model": "gpt",
            "output": [],
            "status": status,
            "incomplete_details": {"reason": "max_output_tokens"} if status == "incomplete" else None,
            "usage": None if status == "in_progress" else usage,
        }

    def _item(self, index, block):
        match block:
            case Words(pieces):
                message = {"type": "message", "id": f"msg_{index}", "role": "assistant", "content": []}
                return message, {}, "output_text", pieces
            case Thought(text, signature):
                item = {"type": "reasoning", "id": f"rs_{index}", "summary": []}
                return item, {"encrypted_content": signature}, "reasoning_summary_text", [text] * bool(text)
        item = {"type": "function_call", "id": f"fc_{index}", "call_id": block.id, "name": block.name}
        whole = {"arguments": block.arguments}
        return item | {"arguments": ""}, whole, "function_call_arguments", block.halves


class GeminiWire(Wire):
    def body(self, blocks):
        for block in blocks:
            match block:
                case Words(pieces):
                    parts = [{"text": piece} for piece in pieces]
                case Thought(text, signature):
                    parts = [{"text": text, "thought": True, "thoughtSignature": signature}]
                case Call(name, arguments, _, signature):
                    call = {"name": name, "args": json.loads(arguments)}
                    parts = [{"functionCall": call, "thoughtSignature": signature}]
            yield from (self._frame(self._chunk([part])) for part in parts)

    def ending(self, blocks, at_limit):
        yield self._frame(self._chunk([{"text": ""}], "MAX_TOKENS" if at_limit else "STOP"))

    def whole(self, text):
        return self._chunk([{"text": text}] if text else None, "MAX_TOKENS")

    def error(self, status, message):
        return {"error": {"code": status, "status": "FAILED", "message": message, "echo": "rest-of-body"}}, {}

    def stream_error(self, message):
        return self._frame(self.error(503, message)[0])

    def fault_in(self, body):
        calls, results = [], []
        for content in body["contents"]:
            made = [part for part in content["parts"] if "functionCall" in part]
            if made and not made[0].get("thoughtSignature"):
                return "the first call of a step has no thought signature"
            calls += [part["functionCall"]["id"] for part in made]
            results += [
                one["functionResponse"]["id"] for one in content["parts"] if "functionResponse" in one
            ]
        return pairing_fault(calls, results)

    def _chunk(self, parts, reason=None):
        usage = {"promptTokenCount": 9512, "cachedContentTokenCount": 9000}
        usage |= {"candidatesTokenCount": 10, "thoughtsTokenCount": 20, "totalTokenCount": 9542}
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": reason}
        return {"candidates": [candidate], "usageMetadata": usage}

    def _frame(self, chunk):
        return f"data: {json.dumps(chunk)}\r\n\r\n".encode()


class ConverseWire(Wire):
    content_type = "application/vnd.amazon.eventstream"

    def body(self, blocks):
        yield aws_event("messageStart", {"role": "assistant"})
        for index, block in enumerate(blocks):
            place = {"contentBlockIndex": index}
            match block:
                case Words(pieces):
                    deltas = [{"text": piece} for piece in pieces]
                case Thought(text, signature):
                    pieces = ({"text": text}, {"signature": signature})
                    deltas = [{"reasoningContent": piece} for piece in pieces if any(piece.values())]
                case Redacted(data):
                    deltas = [
                        {"reasoningContent": {"redactedContent": base64.b64encode(data.encode()).decode()}}
                    ]
                case Call():
                    start = {"toolUse": {"toolUseId": block.id, "name": block.name}}
                    yield aws_event("contentBlockStart", {**place, "start": start})
                    deltas = [{"toolUse": {"input": half}} for half in block.halves]
            yield from (aws_event("contentBlockDelta", {**place, "delta": delta}) for delta in deltas)
            yield aws_event("contentBlockStop", place)

    def ending(self, blocks, at_limit):
        reason = "max_tokens" if at_limit else "tool_use" if has_calls(blocks) else "end_turn"
        yield aws_event("messageStop", {"stopReason": reason})
        yield aws_event("metadata", {"usage": self._usage()})

    def whole(self, text):
        message = {"role": "assistant", "content": [{"text": text}] if text else []}
        return {"output": {"message": message}, "stopReason": "max_tokens", "usage": self._usage()}

    def error(self, status, message):
        return {"message": message, "echo": "rest-of-body"}, {"x-amzn-errortype": "ValidationException"}

    def stream_error(self, message):
        return aws_event("serviceUnavailableException", {"message": message}, "exception")

    def fault_in(self, body):
        blocks = [block for message in body["messages"] for block in message["content"]]
        calls = [block["toolUse"]["toolUseId"] for block in blocks if "toolUse" in block]
        if calls and "toolConfig" not in body:
            return "tool blocks need a toolConfig"
        if any("text" in block and not block["text"].strip() for block in blocks):
            return "a text block is blank"
        thinking = body.get("additionalModelRequestFields", {}).get("thinking", {})
        if thinking.get("budget_tokens", 0) >= body.get("inferenceConfig", {}).get("maxTokens", 4096):
            return "maxTokens must be greater than the thinking budget"
        return pairing_fault(calls, [one["toolResult"]["toolUseId"] for one in blocks if "toolResult" in one])

    def _usage(self):
        cached = {"cacheReadInputTokens": 9000, "cacheWriteInputTokens": 500}
        return {"inputTokens": 12, "outputTokens": 30, "totalTokens": 9542, **cached}
