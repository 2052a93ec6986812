"""Parts of messages in the JSON form that `/invoke` clients know."""

from typing import Any

from sayso.messages import Answer, AssistantPart, File, Reasoning, Text, ToolResult


def part_json(part: AssistantPart | File) -> dict[str, Any]:
    """A file gives only its description: no model should read its bytes as text."""
    encoded: dict[str, Any]
    match part:
        case Text():
            encoded = {"type": "text", "text": part.text}
        case Reasoning():
            encoded = {"type": "reasoning", "text": part.text}
        case File():
            encoded = {"type": "file", "mediaType": part.media_type, "filename": part.filename or ""}
        case _:
            encoded = {"type": "tool-call", "toolCallId": part.provider_id, "toolName": part.name}
            encoded["input"] = part.input
    return encoded | {"providerOptions": part.provider_options} if part.provider_options else encoded


def answer_part(answer: Answer, *, with_files: bool = True) -> dict[str, Any]:
    call, output = answer.call, _output(answer.result, with_files)
    return {"type": "tool-result", "toolCallId": call.provider_id, "toolName": call.name, "output": output}


def _output(result: ToolResult, with_files: bool) -> dict[str, Any]:
    if result.status == "denied":
        return {"type": "execution-denied"} | ({"reason": result.explanation} if result.explanation else {})
    if result.status == "error":
        return {"type": "error-text", "value": result.model_text}
    if not (result.files and with_files):
        return {"type": "text", "value": result.model_text}
    images = (
        {"type": "image-data", "data": file.base64, "mediaType": file.media_type} for file in result.files
    )
    return {"type": "content", "value": [{"type": "text", "text": result.model_text}, *images]}
