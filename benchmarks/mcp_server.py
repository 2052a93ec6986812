"""A stdio MCP server that notes in a ledger all that it does.

It does without the MCP SDK, whose import takes a second and would swamp each contender's time to start.
"""

import json
import sys

TOOLS_LISTED = "tools listed"

_PROTOCOL_VERSIONS = ("2025-03-26", "2025-06-18", "2025-11-25")
_METHOD_NOT_FOUND = {"code": -32601, "message": "Method not found"}
_INPUT = {"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]}
_TOOLS = [
    {"name": "lookup", "description": "Look up an order.", "inputSchema": _INPUT},
    {"name": "refund", "description": "Refund an order.", "inputSchema": _INPUT},
]


def result_of(tool: str, order: int) -> str:
    state = {"lookup": "paid", "refund": "refunded"}[tool]
    return f"Order {order} is {state}."


def _answer(method: str, params: dict, ledger) -> dict:
    match method:
        case "initialize":
            wanted = params["protocolVersion"]
            result = {
                "protocolVersion": wanted if wanted in _PROTOCOL_VERSIONS else _PROTOCOL_VERSIONS[-1],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "shop", "version": "1"},
            }
        case "ping":
            result = {}
        case "tools/list":
            ledger.write(f"{json.dumps(TOOLS_LISTED)}\n")
            result = {"tools": _TOOLS}
        case "tools/call":
            call = (params["name"], params["arguments"]["order"])
            ledger.write(f"{json.dumps(call)}\n")
            result = {"content": [{"type": "text", "text": result_of(*call)}], "isError": False}
        case _:
            return {"error": _METHOD_NOT_FOUND}
    return {"result": result}


def serve(ledger_path: str) -> None:
    with open(ledger_path, "a", buffering=1) as ledger:  # noqa: PTH123 - pathlib is slow to import.
        for line in sys.stdin:
            request = json.loads(line)
            if "id" in request:
                answer = _answer(request["method"], request.get("params", {}), ledger)
                sys.stdout.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}) + "\n")
                sys.stdout.flush()


if __name__ == "__main__":
    serve(sys.argv[1])
