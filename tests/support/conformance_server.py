"""An MCP server on stdio with the tools that the official conformance suite asks for by name."""

import json
import sys
import time

_BYTES = "AAAA"
TEXT = {"type": "text", "text": "Some text."}
IMAGE = {"type": "image", "data": _BYTES, "mimeType": "image/png"}
AUDIO = {"type": "audio", "data": _BYTES, "mimeType": "audio/wav"}
RESOURCE = {
    "type": "resource",
    "resource": {"uri": "test://note", "mimeType": "text/plain", "text": "A note."},
}
CONTENT = {
    "test_simple_text": [TEXT],
    "test_image_content": [IMAGE],
    "test_audio_content": [AUDIO],
    "test_embedded_resource": [RESOURCE],
    "test_multiple_content_types": [TEXT, IMAGE, RESOURCE],
    "test_error_handling": [TEXT],
    "test_tool_with_progress": [TEXT],
    "test_trigger_tool_change": [TEXT],
    "test_logging_tool": [TEXT],
    "test_streaming_elicitation": [TEXT],
}
SCHEMAS = {
    "test_custom_headers": {"properties": {"region": {"type": "string", "x-mcp-header": "Region"}}},
    "json_schema_2020_12_tool": {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$defs": {"address": {"$anchor": "addressDef", "type": "object"}},
        "properties": {"address": {"$ref": "#/$defs/address"}, "phone": {}, "email": {}},
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"required": ["address"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": False,
    },
}
names = [*CONTENT, *SCHEMAS]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def call(name, meta):
    if name == "test_tool_with_progress":
        for done in (0, 50, 100):
            progress = {"progressToken": meta["progressToken"], "progress": done, "total": 100}
            send(method="notifications/progress", params=progress)
            time.sleep(0.05)
    if name == "test_trigger_tool_change":
        names.append(f"added_{len(names)}")
        send(method="notifications/tools/list_changed")
    return {"content": CONTENT.get(name, [TEXT]), "isError": name == "test_error_handling"}


def describe(name):
    return {"name": name, "description": name, "inputSchema": {"type": "object", **SCHEMAS.get(name, {})}}


for request in map(json.loads, sys.stdin):
    match request:
        case {"id": number, "method": "initialize", "params": {"protocolVersion": version}}:
            about = {"capabilities": {"tools": {"listChanged": True}}, "protocolVersion": version}
            send(id=number, result={**about, "serverInfo": {"name": "fixture", "version": "1"}})
        case {"id": number, "method": "tools/list"}:
            send(id=number, result={"tools": [describe(name) for name in names]})
        case {"id": number, "method": "tools/call", "params": params}:
            send(id=number, result=call(params["name"], params.get("_meta", {})))
        case {"id": number}:
            send(id=number, error={"code": -32601, "message": "Method not found"})
