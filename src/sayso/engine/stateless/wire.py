"""The shape of the messages that a client sends. Unknown keys are accepted, and mean nothing."""

from typing import Any

from msgspec import Struct

from sayso.messages import ProviderOptions

Reference = dict[str, str]


class _Typed(Struct, rename="camel", kw_only=True):
    provider_options: ProviderOptions | None = None


class Text(_Typed, tag="text"):
    text: str


class Reasoning(_Typed, tag="reasoning"):
    text: str


class Image(_Typed, tag="image"):
    image: str | Reference
    media_type: str | None = None


class File(_Typed, tag="file"):
    data: str | dict[str, str | Reference]
    media_type: str
    filename: str | None = None

    def __post_init__(self) -> None:
        match self.data:
            case str() | {"type": "data", "data": str()} | {"type": "text", "text": str()}:
                return
            case {"type": "url", "url": str()} | {"type": "reference", "reference": dict()}:
                return
        if "type" in self.data or not all(isinstance(value, str) for value in self.data.values()):
            raise ValueError("data is neither a reference nor tagged data")


class ReasoningFile(_Typed, tag="reasoning-file"):
    data: str | Reference
    media_type: str


class Custom(_Typed, tag="custom"):
    kind: str


class FileData(_Typed, tag="file-data"):
    data: str
    media_type: str
    filename: str | None = None


class ImageData(FileData, tag="image-data"):
    pass


class FileUrl(_Typed, tag="file-url"):
    url: str
    media_type: str | None = None


class ImageUrl(FileUrl, tag="image-url"):
    pass


class FileId(_Typed, tag="file-id"):
    file_id: str | Reference


class ImageFileId(FileId, tag="image-file-id"):
    pass


class FileReference(_Typed, tag="file-reference"):
    provider_reference: Reference


class ImageFileReference(FileReference, tag="image-file-reference"):
    pass


class CustomItem(_Typed, tag="custom"):
    pass


FileItem = (
    File
    | FileData
    | ImageData
    | FileUrl
    | ImageUrl
    | FileId
    | ImageFileId
    | FileReference
    | ImageFileReference
)


class TextOutput(_Typed, tag="text"):
    value: str


class ErrorTextOutput(_Typed, tag="error-text"):
    value: str


class JsonOutput(_Typed, tag="json"):
    value: Any


class ErrorJsonOutput(_Typed, tag="error-json"):
    value: Any


class DeniedOutput(_Typed, tag="execution-denied"):
    reason: str | None = None


class ContentOutput(_Typed, tag="content"):
    value: list[Text | FileItem | CustomItem]


Output = TextOutput | ErrorTextOutput | JsonOutput | ErrorJsonOutput | DeniedOutput | ContentOutput


class ToolCall(_Typed, tag="tool-call"):
    tool_call_id: str
    tool_name: str
    input: Any = None
    provider_executed: bool = False


class ToolResult(_Typed, tag="tool-result"):
    tool_call_id: str
    tool_name: str
    output: Output


class ApprovalRequest(_Typed, tag="tool-approval-request"):
    approval_id: str
    tool_call_id: str
    signature: str | None = None
    is_automatic: bool = False


class ApprovalResponse(_Typed, tag="tool-approval-response"):
    approval_id: str
    approved: bool
    reason: str | None = None


class _Message(_Typed, tag_field="role"):
    pass


class SystemMessage(_Message, tag="system"):
    content: str


class UserMessage(_Message, tag="user"):
    content: str | list[Text | Image | File]


class AssistantMessage(_Message, tag="assistant"):
    content: (
        str | list[Text | Reasoning | ReasoningFile | File | Custom | ToolCall | ToolResult | ApprovalRequest]
    )


class ToolMessage(_Message, tag="tool"):
    content: list[ToolResult | ApprovalResponse]


Message = SystemMessage | UserMessage | AssistantMessage | ToolMessage
